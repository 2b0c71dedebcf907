package backtest

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/terms"
)

// Rival is how another scheduler would have served the queue.
type Rival struct {
	Name  string             `json:"name"`
	Waits *account.Breakdown `json:"waits"`
}

// Fidelity says how near a replay comes to what happened, over the requests that started in both.
type Fidelity struct {
	// Replay names the scheduler that was replayed: the site's own where that is known.
	Replay   string `json:"replay"`
	Requests int    `json:"requests"`

	RecordedMeanSec  float64 `json:"recorded_mean_seconds"`
	ReplayedMeanSec  float64 `json:"replayed_mean_seconds"`
	RecordedSlowdown float64 `json:"recorded_mean_bounded_slowdown"`
	ReplayedSlowdown float64 `json:"replayed_mean_bounded_slowdown"`
}

// rivals are the replays that a policy's waits are held against, besides admit-all's. Any may be nil.
type rivals struct {
	site, fcfs *side
	others     []*side
}

// newRivals returns them, and those of them that are still to be played.
func (h *history) newRivals(chosen *side, options *Options) (r rivals, toPlay []*side) {
	if !h.patient {
		return r, nil
	}
	add := func(d queue.Discipline) *side {
		if d == options.Discipline {
			return chosen
		}
		s := h.newSide(frozen{baseline}, terms.Observed, d)
		s.onlyWaits, toPlay = true, append(toPlay, s)
		return s
	}
	if options.Site != nil {
		r.site = add(options.Site)
	}
	if d := options.Discipline; d != queue.Revenue && !d.Rules().Baseline {
		r.fcfs = add(queue.FCFS)
		for _, d := range options.Rivals {
			r.others = append(r.others, add(d))
		}
	}
	return r, toPlay
}

func (s *side) asRival() Rival { return Rival{s.discipline.String(), s.breakdown()} }

// compareRivals fills in the rivals, and holds the policy's waits against the site's scheduler, or else admit-all.
func (r *Result) compareRivals(chosen, admitAll *side, others rivals, options *Options) {
	if !chosen.patient {
		return
	}
	base := cmp.Or(others.site, admitAll)
	if others.site != nil {
		r.Site, r.IsSite = new(base.asRival()), base == chosen
	}
	if base != chosen {
		r.compareWaits(chosen, base, options.Seed)
	}
	if others.site == nil && options.Discipline.Rules().Baseline {
		base = chosen // the user is asking how like the site's scheduler this one is
	}
	r.Fidelity = base.fidelity()
	if others.fcfs == nil {
		return
	}
	r.FCFSWaits = others.fcfs.breakdown()
	for _, s := range append([]*side{admitAll, others.site, others.fcfs}, others.others...) {
		if s != nil {
			rival := s.asRival()
			rival.Waits.Types, rival.Waits.Customers = []account.NamedWaits{}, []account.NamedWaits{}
			r.Rivals = append(r.Rivals, rival)
		}
	}
	slices.SortStableFunc(r.Rivals, func(a, b Rival) int { return cmp.Compare(a.Waits.MeanSlowdown, b.Waits.MeanSlowdown) })
}

// fidelity returns nil unless the trace records the wait of a request that started here.
func (s *side) fidelity() *Fidelity {
	f := &Fidelity{Replay: s.discipline.String()}
	for i := 0; i < len(s.trace.Rows) && s.trace.RecordsWaits; i++ {
		if row := &s.trace.Rows[i]; row.RecordedWait >= 0 && !row.AlreadyRunning && s.verdicts[i] == cluster.Admitted {
			f.Requests++
			f.RecordedMeanSec += seconds(row.RecordedWait)
			f.ReplayedMeanSec += seconds(s.waitOf(i))
			f.RecordedSlowdown += account.BoundedSlowdown(row.RecordedWait, row.Lifetime)
			f.ReplayedSlowdown += account.BoundedSlowdown(s.waitOf(i), row.Lifetime)
		}
	}
	if f.Requests == 0 {
		return nil
	}
	for _, sum := range []*float64{&f.RecordedMeanSec, &f.ReplayedMeanSec, &f.RecordedSlowdown, &f.ReplayedSlowdown} {
		*sum /= float64(f.Requests)
	}
	return f
}

func seconds(span cluster.Millis) float64 { return float64(span) / float64(cluster.Second) }
