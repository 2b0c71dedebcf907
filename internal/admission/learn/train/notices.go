package train

import (
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/spelling"
)

// Notices says what a method would overlook in a scenario.
func Notices(method string, s *workload.Scenario) []string {
	i := spelling.Index(Names(), method)
	if i < 0 || !Methods[i].AssumesSteady {
		return nil
	}
	var notices []string
	if !workload.Steady(s.Types) {
		notices = append(notices, "method "+Methods[i].Name+" takes requests to arrive one by one at their mean rates; "+
			"it is measured with the batches and the hourly and weekday factors, but only auto and threshold train on them.")
	}
	if sim.HasPatience(s.Types) {
		notices = append(notices, "method "+Methods[i].Name+" learns on a model in which nobody waits; it is measured with the queue.")
	}
	if workload.Evicts(s.Types) {
		notices = append(notices, "method "+Methods[i].Name+" learns on a model in which nobody is evicted; "+
			"it is measured with evictions, but only auto and threshold train on them.")
	}
	return notices
}
