package rollout

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/numeric"
)

// always is the threshold that refuses nothing.
const always = 2.0

// A rollOut is one simulated future of a sampled state. It is its own policy: it decides by the
// thresholds tried until hold, and by those of the rule from then on.
type rollOut struct {
	policy.AdmitAll
	seed        numeric.Seed
	residents   []replay.Resident // at the start, and once run at the end if it samples
	rule, tried []float64
	hold        cluster.Millis
	usages      []float64 // scratch, as long as the rank

	revenue float64
	events  int64
	// departed sums, by type, the features of the decisions that went against the rule.
	// An admission is added, and a refusal taken off.
	departed []features
	// samples is, by type, the utilisation met by every stride-th request that fitted. It may be nil.
	samples       [][]float64
	stride, asked []int
}

// Admit implements policy.Policy.
func (r *rollOut) Admit(s *policy.State, request *cluster.Request, _ []place.Seat) bool {
	i, sampled := request.Type.Index, false
	rule, tried := r.rule[i], r.rule[i]
	if s.Now < r.hold {
		tried = r.tried[i]
	}
	if r.samples != nil {
		sampled = r.asked[i]%r.stride[i] == 0
		r.asked[i]++
	}
	if !sampled && rule == tried && (rule == 0 || rule == always) {
		return rule == always
	}
	s.Fleet.LowestUsages(r.usages)
	usage := r.usages[len(r.usages)-1]
	if sampled {
		r.samples[i] = append(r.samples[i], usage)
	}
	if (usage < tried) != (usage < rule) {
		r.departed[i].add(usage, math.Copysign(1, tried-rule))
	}
	return usage < tried
}
