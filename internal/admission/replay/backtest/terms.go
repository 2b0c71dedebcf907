package backtest

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/promise"
	"github.com/usher/usher/internal/admission/core/workload"
)

// held is a Learner whose every policy goes through one keeper.
type held struct {
	Learner
	hold func(policy.Policy) policy.Policy
}

func (h held) Policy() policy.Policy { return h.hold(h.Learner.Policy()) }

// underTerms returns the learner held to the terms or, if it is a baseline, only counted against them.
func (o *Options) underTerms(learner Learner, isBaseline bool, trace *workload.Trace, spec *cluster.Spec) Learner {
	if !o.Terms.Bind() {
		return learner
	}
	keeper := promise.New(&workload.Scenario{Cluster: spec, Types: o.Types, Terms: o.Terms}, promise.Calendar(trace.Dated))
	if isBaseline {
		return held{learner, keeper.Observe}
	}
	if heeder, heeds := learner.(interface{ Heed(*promise.Keeper) }); heeds {
		heeder.Heed(keeper)
	}
	return held{learner, keeper.Wrap}
}

func (r *replay) terms() promise.Outcome {
	if keeper := promise.KeeperOf(r.engine.Policy()); keeper != nil {
		return keeper.Outcome()
	}
	return promise.Outcome{}
}

// AssumedTypes returns the types that a learner starts from: with their penalties as price, and
// their weekdays on the clock of a trace that is dated or not.
func AssumedTypes(s *workload.Scenario, dated bool) []workload.Type {
	types := promise.MarkedUp(s).Types
	if dated {
		return workload.OnUnixClock(types)
	}
	return types
}
