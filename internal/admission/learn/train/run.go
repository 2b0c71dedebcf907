package train

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// eventsPerCoreSecond is a cautious guess, by which a time limit becomes a budget.
const eventsPerCoreSecond = 1_500_000

// Job is one training, as a user asks for it.
type Job struct {
	Method string
	// Options has the user's own seed. Its Budget and Progress may be left out.
	setup.Options
	// TimeLimit, if set, ends the training, and shrinks the default budget to suit.
	TimeLimit time.Duration
}

// Result is what a Job gave.
type Result struct {
	// Job has its names spelled as the method does, and its budget filled in.
	Job
	Rule policy.Rule
	// CutShort is true where the context or the time limit ended the training.
	CutShort bool
}

// Names lists the methods.
func Names() []string {
	names := make([]string, len(Methods))
	for i := range Methods {
		names[i] = Methods[i].Name
	}
	return names
}

// Check returns the error that Run would find in the job itself.
func (j Job) Check() error {
	_, err := j.settle()
	return err
}

// Run trains on seeds that no evaluation uses. The scenario must pass sim.Check.
// When ctx ends first, the result holds the best rule so far.
func Run(ctx context.Context, s *workload.Scenario, job Job) (*Result, error) {
	method, err := job.settle()
	if err != nil {
		return nil, err
	}
	if job.TimeLimit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, job.TimeLimit)
		defer cancel()
	}
	options := job.Options
	options.Seed = job.Seed.Named("training")
	if options.Progress == nil {
		options.Progress = func(float64) {}
	}
	if method.AssumesSteady {
		s = withoutEviction(s)
	}
	rule, err := method.Train(ctx, terms.MarkedUp(s), options)
	if err != nil {
		return nil, err
	}
	if method.Budget == 0 {
		job.Budget = 0 // the method simulates nothing
	}
	return &Result{Job: job, Rule: rule, CutShort: ctx.Err() != nil}, nil
}

// withoutEviction returns s for a method whose model has no evictions.
func withoutEviction(s *workload.Scenario) *workload.Scenario {
	firm := *s
	firm.Types = slices.Clone(s.Types)
	for i := range firm.Types {
		firm.Types[i].Request.Evictable = false
	}
	return &firm
}

// settle checks the job against its method, and fills in what was left out.
func (j *Job) settle() (*Method, error) {
	i := spelling.Index(Names(), j.Method)
	if i < 0 {
		return nil, fault.Usage("there is no method "+spelling.Quote(j.Method), spelling.Hint(Names(), j.Method))
	}
	m := &Methods[i]
	j.Method = m.Name
	if err := m.checkFlags(&j.Options); err != nil {
		return nil, err
	}
	var err error
	if j.Variant != "" {
		if j.Variant, err = m.spelt("variant", m.Variants, j.Variant); err != nil {
			return nil, err
		}
	}
	asked := j.Features
	j.Features = nil
	for _, name := range asked {
		if name, err = m.spelt("features", m.Features, name); err != nil {
			return nil, err
		}
		if !slices.Contains(j.Features, name) {
			j.Features = append(j.Features, name)
		}
	}
	if j.Budget == 0 && j.TimeLimit > 0 {
		j.Budget = min(m.Budget, math.Ceil(j.TimeLimit.Seconds()*eventsPerCoreSecond*float64(runtime.GOMAXPROCS(0))))
	}
	j.Budget = cmp.Or(j.Budget, m.Budget)
	return m, nil
}

func (m *Method) spelt(flag string, known []string, name string) (string, error) {
	if i := spelling.Index(known, name); i >= 0 {
		return known[i], nil
	}
	return "", fault.Usage(fmt.Sprintf("method %s has no %s %s", m.Name, flag, spelling.Quote(name)), "it offers "+strings.Join(known, ", "))
}

// checkFlags refuses an option that the method would ignore.
func (m *Method) checkFlags(o *setup.Options) error {
	known, unused := []string{"--placement", "--budget", "--time-limit"}, ""
	for _, flag := range []struct {
		name, choices string
		used, given   bool
	}{
		{"--variant", strings.Join(m.Variants, "|"), len(m.Variants) > 0, o.Variant != ""},
		{"--features", strings.Join(m.Features, ","), len(m.Features) > 0, len(o.Features) > 0},
		{"--discount", "", m.Discounts, o.Discount != 0},
		{"--rank", "", m.Ranks, o.Rank != 0},
	} {
		if flag.used {
			known = append(known, strings.TrimSpace(flag.name+" "+flag.choices))
		} else if flag.given {
			unused = flag.name
		}
	}
	if unused != "" {
		return fault.Usage(fmt.Sprintf("method %s does not use %s", m.Name, unused), "it offers "+strings.Join(known, ", "))
	}
	return nil
}
