package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/progress"
)

// lineUp returns admit-all and then the other policies named, each once and frozen.
// It trains auto only when all the files are known to fit.
func (f *policyFlags) lineUp(cmd *cobra.Command, s *workload.Scenario, names ...string) ([]choice, error) {
	if err := checkPlacement(cmd, names...); err != nil {
		return nil, err
	}
	policies := []choice{baseline(s)}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		c, err := f.choose(cmd, name, s)
		if err != nil {
			return nil, err
		}
		if c.file != nil {
			printNotices(cmd, c.file.ScenarioNotices(c.scenario))
		}
		if c.name != admitAll {
			policies = append(policies, c)
		}
	}
	if i := slices.IndexFunc(policies, func(c choice) bool { return c.rule == nil }); i >= 0 {
		trained, err := runTraining(cmd, s, train.Job{Method: autoPolicy, Options: train.Options{Placement: autoPlacement(cmd, f.placement, s), Seed: f.seed}})
		if err != nil {
			return nil, err
		}
		policies[i].rule = trained.Rule
	}
	return policies, cmd.Context().Err()
}

func runTraining(cmd *cobra.Command, s *workload.Scenario, job train.Job) (*train.Result, error) {
	printNotices(cmd, train.Notices(job.Method, s))
	line := progress.New(cmd.ErrOrStderr(), "training "+job.Method)
	defer line.Done()
	job.Progress = line.Share
	return train.Run(cmd.Context(), s, job)
}
