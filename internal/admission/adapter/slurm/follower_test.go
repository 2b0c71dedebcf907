package slurm

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/model"
	"github.com/usher/usher/internal/admission/core/cluster"
)

func TestTheServiceHearsEachStepOfAJobOnce(t *testing.T) {
	job := func(phase commands.Phase, start cluster.Millis) commands.Job {
		j := commands.Job{ID: "1", Phase: phase, Priority: 1, Eligible: 1, Start: start}
		if start > 0 {
			j.NodeList = "n[1-2]"
		}
		return j
	}
	changed, held := job(commands.Pending, 0), job(commands.Pending, 0)
	changed.Limit, held.Priority = cluster.Hour, 0
	completing := job(commands.Ended, 5)
	completing.NodeList = "" // squeue then lists only the nodes that it still holds
	states := map[string]commands.Job{
		"pending": job(commands.Pending, 0), "changed": changed, "held": held, "cancelled": job(commands.Ended, 0),
		"running": job(commands.Running, 5), "ended": job(commands.Ended, 5), "rerun": job(commands.Running, 9), "completing": completing,
	}
	for seen, want := range map[string]string{
		"pending pending running running ended ended gone": "arrives starts ends",
		"ended ended":               "arrives starts ends",
		"pending ended":             "arrives starts ends",
		"running gone":              "arrives starts ends",
		"pending cancelled gone":    "arrives ends",
		"pending changed":           "arrives arrives",
		"held pending held pending": "arrives ends arrives",
		"running pending rerun":     "arrives starts ends arrives starts",
		"running rerun":             "arrives starts ends arrives starts",
		"running ended pending":     "arrives starts ends ends arrives",
		"running completing ended":  "arrives starts ends",
	} {
		var f follower
		var heard []string
		for state := range strings.FieldsSeq(seen) {
			q := &queueView{at: 10, site: &model.Site{}}
			if j, isThere := states[state]; isThere {
				q.jobs, q.requests = []commands.Job{j}, []*cluster.Request{model.NewTranslator(q.site).Request(&j)}
			}
			for _, step := range f.changes(q) {
				for _, h := range step.Holdings {
					heard = append(heard, map[int]string{0: "ends", 2: "starts"}[len(h.Bound)])
				}
				for range step.Pending {
					heard = append(heard, "arrives")
				}
			}
		}
		if got := strings.Join(heard, " "); got != want {
			t.Errorf("%s: it %s", seen, got)
		}
	}
}
