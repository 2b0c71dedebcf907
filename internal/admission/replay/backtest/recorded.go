package backtest

import (
	"fmt"
	"math"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

// fleetTolerance is how far the nodes that a history names may be from the cluster's in number. Some may have
// stayed empty, or been replaced. Beyond it a gain would come of another fleet, and not of another policy.
const fleetTolerance = 0.1

// Recorded is what really happened, by a trace's recorded nodes: a request with none was rejected.
// These are facts, so nothing is replayed, and no node is checked for room.
type Recorded struct {
	Revenue  float64 `json:"revenue"`
	Admitted int     `json:"admitted"`
	Rejected int     `json:"rejected"`
	Evicted  int     `json:"evicted"`
	Nodes    int     `json:"nodes"` // that the trace names
	// Gain is the policy's over this. Where facts are lacking it is nil, and WhyNoGain says which.
	Gain      *Gain      `json:"gain_share,omitempty"`
	GainSplit *GainSplit `json:"gain_split,omitempty"`
	WhyNoGain string     `json:"why_no_gain,omitempty"`

	RevenuePerHour []float64 `json:"-"` // for each of the Periods
}

// recorded returns nil unless the trace says where its requests ran.
func (s *side) recorded(r *Result, seed numeric.Seed) *Recorded {
	if !s.trace.RecordsNodes {
		return nil
	}
	var (
		facts   Recorded
		revenue level
		nodes   = map[string]bool{}
	)
	for i := range s.trace.Rows {
		row := &s.trace.Rows[i]
		if !reallyRan(row) {
			facts.Rejected++
			continue
		}
		facts.Admitted++
		if row.RecordedEviction > 0 {
			facts.Evicted++
		}
		for name := range strings.FieldsSeq(row.RecordedNode) {
			nodes[strings.ToLower(name)] = true
		}
		facts.Revenue += s.earn(&revenue, row)
	}
	facts.Nodes, facts.RevenuePerHour = len(nodes), revenue.means()
	switch {
	case math.Abs(float64(facts.Nodes-r.Nodes)) > fleetTolerance*float64(r.Nodes) && (facts.Nodes > r.Nodes || facts.Rejected > 0):
		facts.WhyNoGain = fmt.Sprintf("recorded_node names %d nodes, but this cluster has %d; backtest on the fleet that the history ran on",
			facts.Nodes, r.Nodes)
	case facts.Rejected+facts.Evicted == 0:
		facts.WhyNoGain = "the trace records no refusal and no eviction, and no policy earns more than serving every request; " +
			"if some were turned away, add them with an empty recorded_node"
	case facts.Revenue < negligibleRevenue:
		facts.WhyNoGain = "what really ran paid nothing"
	default:
		block := shortestBlock(s, func(i int) bool { return reallyRan(&s.trace.Rows[i]) })
		facts.Gain = new(gainOver(facts.Revenue, facts.RevenuePerHour, r, block, seed))
	}
	return &facts
}

func reallyRan(row *workload.Row) bool { return row.RecordedNode != "" || row.AlreadyRunning }

// earn adds what a row really paid to a level, and returns it.
func (s *side) earn(revenue *level, row *workload.Row) (paid float64) {
	start, ranFor := row.Arrival+max(row.RecordedWait, 0), row.Lifetime
	if row.RecordedEviction > 0 {
		ranFor = min(ranFor, row.RecordedEviction)
	}
	perHour := 0.0
	payFrom := func(after cluster.Millis, newPerHour float64) {
		at := min(start+after, s.window.to)
		period, rest := s.window.locate(at)
		revenue.change(period, rest, newPerHour-perHour)
		paid += (newPerHour - perHour) * (min(start+ranFor, s.window.to) - at).Hours()
		perHour = newPerHour
	}
	payFrom(0, row.Request.RevenuePerHour())
	for _, resize := range s.trace.Resizes[row.ID] {
		if resize.After < ranFor {
			payFrom(resize.After, resize.PricePerHour*float64(row.Request.Count))
		}
	}
	payFrom(ranFor, 0)
	return paid
}
