package mdp

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
)

// State numbers the states between decisions, the post-states of §3.1. The empty cluster is 0.
type State int32

// None stands for no state: the request does not fit, or is refused.
const None State = -1

// Space is all the states of a scenario, and the moves between them.
type Space struct {
	// Types are those of the scenario that arrive.
	Types []*workload.Type

	spec       *cluster.Spec
	placement  place.Rule
	groups     []group
	fillings   []filling
	states     [][]run // each sorted by filling
	seatings   [][]seating
	departures [][]Move
}

// A filling is one thing that a node can hold. They are numbered in the order of placement's liking.
type filling struct {
	policy.Contents
	usage      float64
	more, less []int32 // by type, the filling with one copy more or less, or −1
}

// A run is the nodes that have one filling.
type run struct{ filling, nodes int32 }

// A seating is the arrival of a request at a node of some filling.
type seating struct {
	to      State
	filling int32
}

// Move is a change of state, and how often it comes.
type Move struct {
	To      State
	PerHour float64
}

// New builds the states of a scenario, or returns Count's error for maxStates.
func New(s *workload.Scenario, placement place.Rule) (*Space, error) {
	count, err := Count(s, placement, maxStates)
	if err != nil {
		return nil, err
	}
	x := &Space{Types: arriving(s), spec: s.Cluster, placement: placement, groups: groupsOf(s.Cluster, placement)}
	x.listFillings()
	x.listStates(count)
	return x, nil
}

// Len returns the number of states.
func (x *Space) Len() int { return len(x.states) }

// Departures returns the moves by which a request ends.
func (x *Space) Departures(s State) []Move { return x.departures[s] }

// Placed returns the state after placement has seated a request of the i-th type, or None.
func (x *Space) Placed(s State, i int) State {
	if seatings := x.seatingsOf(s, i); len(seatings) > 0 {
		return seatings[0].to
	}
	return None
}

// seatingsOf returns the ways to seat a request of the i-th type, placement's own first.
func (x *Space) seatingsOf(s State, i int) []seating { return x.seatings[int(s)*len(x.Types)+i] }

// Reward returns what a request of the i-th type earns in all, on average: r·μ.
func (x *Space) Reward(i int) float64 {
	return x.Types[i].Request.RevenuePerHour() * x.Types[i].Lifetime.Mean.Hours()
}

func (x *Space) listFillings() {
	for number, g := range x.groups {
		used := make(cluster.Vector, len(g.pool.Capacity))
		eachContents(g.pool, x.Types, func(copies []int32) bool {
			clear(used)
			for i, t := range x.Types {
				for j, amount := range t.Request.Demand {
					used[j] += cluster.Amount(copies[i]) * amount
				}
			}
			x.fillings = append(x.fillings, filling{
				policy.Contents{Group: number, Copies: slices.Clone(copies)}, used.LargestShare(g.pool.Capacity),
				slices.Repeat([]int32{-1}, len(copies)), slices.Repeat([]int32{-1}, len(copies)),
			})
			return true
		})
	}
	sign := map[place.Rule]int{place.MostUtilised: -1, place.LeastUtilised: 1}[x.placement]
	slices.SortFunc(x.fillings, func(a, b filling) int {
		return cmp.Or(sign*cmp.Compare(a.usage, b.usage), a.Compare(b.Contents))
	})
	numbers := make(map[string]int32, len(x.fillings))
	for f := range x.fillings {
		numbers[x.fillings[f].String()] = int32(f)
	}
	for f := range x.fillings {
		fuller := &x.fillings[f]
		for i, copies := range fuller.Copies {
			if copies > 0 {
				fuller.Copies[i]--
				emptier := numbers[fuller.String()]
				fuller.Copies[i]++
				fuller.less[i], x.fillings[emptier].more[i] = emptier, int32(f)
			}
		}
	}
}

// listStates goes breadth first from the empty cluster, so arrivals lead to higher numbers
// and departures to lower ones.
func (x *Space) listStates(count int) {
	numbers := make(map[string]State, count)
	var key []byte
	number := func(runs []run) State {
		key = key[:0]
		for _, r := range runs {
			key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(r.filling)), uint64(r.nodes))
		}
		s, seen := numbers[string(key)]
		if !seen {
			s = State(len(x.states))
			numbers[string(key)], x.states = s, append(x.states, slices.Clone(runs))
		}
		return s
	}
	var runs []run
	for f := range x.fillings {
		if c := x.fillings[f].Contents; slices.Max(c.Copies) == 0 && x.groups[c.Group].nodes > 0 {
			runs = append(runs, run{int32(f), int32(x.groups[c.Group].nodes)})
		}
	}
	number(runs)
	for s := 0; s < len(x.states); s++ { //nolint:intrange // the list grows as it is walked
		var departures []Move
		for i, t := range x.Types {
			var seatings []seating
			for k, r := range x.states[s] {
				f := &x.fillings[r.filling]
				if f.more[i] >= 0 {
					runs = refill(append(runs[:0], x.states[s]...), k, f.more[i])
					seatings = append(seatings, seating{number(runs), r.filling})
				}
				if f.less[i] >= 0 {
					runs = refill(append(runs[:0], x.states[s]...), k, f.less[i])
					departures = append(departures, Move{number(runs), float64(r.nodes) * float64(f.Copies[i]) / t.Lifetime.Mean.Hours()})
				}
			}
			x.seatings = append(x.seatings, seatings)
		}
		x.departures = append(x.departures, departures)
	}
}

// refill gives one node of the k-th run another filling.
func refill(runs []run, k int, to int32) []run {
	if runs[k].nodes--; runs[k].nodes == 0 {
		runs = slices.Delete(runs, k, k+1)
	}
	at, found := slices.BinarySearchFunc(runs, to, func(r run, f int32) int { return cmp.Compare(r.filling, f) })
	if !found {
		runs = slices.Insert(runs, at, run{to, 0})
	}
	runs[at].nodes++
	return runs
}
