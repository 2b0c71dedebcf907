package lifetime

import (
	"math"
	"math/bits"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Lifetimes are counted in doublings: up to about a second, up to two, up to four, and so on to two years and more.
const (
	doublings   = 27
	firstEndLog = 10 // the first ends at 2¹⁰ ms
)

func doublingOf(lifetime cluster.Millis) int {
	return min(bits.Len64(uint64(max(lifetime, 0)>>firstEndLog)), doublings-1)
}

// doublingEnd returns the longest lifetime that counts in doubling b. One that is stopped at its limit counts with it.
func doublingEnd(b int, declared cluster.Millis) cluster.Millis {
	if b == doublings-1 {
		return never
	}
	end := cluster.Millis(1)<<(firstEndLog+b) - 1
	if declared > 0 && declared <= end {
		return max(end, heldUntil(declared))
	}
	return end
}

// hazards is a discrete-time survival model. Of the requests that reach doubling b, the share h that ends in it has
//
//	ln(h / (1 − h)) = Σ effects on b
//
// with an effect for each trait of the request, for how far b is from its declared lifetime, and for how far it is
// from the latest lifetimes of its like. Each doubling that a request ends in or outlives is one step of gradient descent.
// Source: Allison, Sociological Methodology 13, 1982; here fitted online.
type hazards struct {
	likes  generations[Traits, like]
	rows   generations[Traits, row]
	shared *shared // nil until the first request
}

// shared has the effects that all requests teach.
type shared struct {
	base     [2][doublings]effect // without a declared lifetime, and with one
	declared [2*reach + 1]effect
	latest   [clues][2*reach + 1]effect
	ends     int
}

// reach is how many doublings away a declared or a latest lifetime still has an effect of its own.
const reach = 4

// An effect is learned quickly at first, and then as slowly as its many requests allow.
type effect struct{ value, steps float32 }

func (e *effect) step(surprise float32) {
	const firstRate, leastRate, halvedAfter = 0.15, 0.005, 50
	e.value += surprise * max(firstRate*halvedAfter/(halvedAfter+e.steps), leastRate)
	e.steps++
}

// Before anything is known: lifetimes spread over many doublings, most end by their limit, and like follows like.
var (
	declaredPrior = [2*reach + 1]float32{0, 0.2, 0.5, 1, 5, 2, 1, 1, 1}
	latestPrior   = [2*reach + 1]float32{-0.3, -0.3, -0.2, 0, 0.8, 0.4, 0.2, 0.1, 0}
)

func newShared() *shared {
	s := &shared{}
	for b := range doublings {
		s.base[0][b].value = min(-4+0.25*float32(b), 0.5)
		s.base[1][b].value = min(s.base[0][b].value, -2)
	}
	for i := range s.declared {
		s.declared[i].value = declaredPrior[i]
		for clue := range clues {
			s.latest[clue][i].value = latestPrior[i]
		}
	}
	return s
}

// A row has the effects of one trait, or of several together.
type row struct {
	effects [doublings]float32
	latest  [2]int8 // 1 + the doublings in which the last two ended, or 0
	version uint32  // changes with the effects
}

// The rows of a request, from the widest.
const (
	byType = iota // and declared lifetime
	byCustomer
	byUser // and declared lifetime
	byAll
	rowsEach
)

// rates are the steps of the rows. The narrower follow a change sooner.
var rates = [rowsEach]float32{0.03, 0.1, 0.15, 0.35}

// clues counts the latest lifetimes that have an effect: the last two of byAll, and the last of byUser and of byCustomer.
const clues = 4

// A like is all the requests with the same Traits.
type like struct {
	rows     [rowsEach]*row
	declared int8 // 1 + its doubling, or 0
}

// features is what is known of a request at one time.
type features struct {
	like
	latest [clues]int8
}

func (h *hazards) likeOf(r *cluster.Request) *like {
	traits := TraitsOf(r)
	l := h.likes.keep(traits)
	if l.rows[0] == nil {
		for i, wider := range traits.byRow() {
			l.rows[i] = h.rows.keep(wider)
		}
		l.declared = traits.declared
	}
	if h.shared == nil {
		h.shared = newShared()
	}
	return l
}

func (l *like) features() features {
	all := l.rows[byAll].latest
	return features{*l, [clues]int8{all[0], all[1], l.rows[byUser].latest[0], l.rows[byCustomer].latest[0]}}
}

// near returns the place of the effect on doubling b of a lifetime in doubling other − 1.
func near(b int, other int8) int { return reach + max(min(b+1-int(other), reach), -reach) }

func (h *hazards) hazard(f *features, b int) float32 {
	s := h.shared
	sum := s.base[min(f.declared, 1)][b].value
	if f.declared > 0 {
		sum += s.declared[near(b, f.declared)].value
	}
	for clue, latest := range f.latest {
		if latest > 0 {
			sum += s.latest[clue][near(b, latest)].value
		}
	}
	for _, r := range f.rows {
		sum += r.effects[b]
	}
	return logistic(sum)
}

// observe counts a request that ended in doubling b, or else outlived it.
func (h *hazards) observe(f *features, b int, ended bool) {
	s, surprise := h.shared, -h.hazard(f, b)
	if ended {
		surprise++
		s.ends++
	}
	s.base[min(f.declared, 1)][b].step(surprise)
	if f.declared > 0 {
		s.declared[near(b, f.declared)].step(surprise)
	}
	for clue, latest := range f.latest {
		if latest > 0 {
			s.latest[clue][near(b, latest)].step(surprise)
		}
	}
	for i, r := range f.rows {
		r.effects[b] += rates[i] * surprise
		if ended {
			r.latest = [2]int8{int8(b + 1), r.latest[0]}
		}
		// A request that outlives a doubling as expected changes too little to predict again for.
		if ended || surprise < -0.25 {
			r.version++
		}
	}
}

// adopt adds what an earlier time has shown. A row that has seen two ends of its own stays as it is.
func (h *hazards) adopt(earlier *hazards) {
	if earlier.shared != nil && (h.shared == nil || h.shared.ends < earlier.shared.ends) {
		h.shared = earlier.shared
	}
	h.rows.adopt(&earlier.rows, func(own, past *row) {
		if own.latest[1] == 0 {
			own.effects, own.version = past.effects, own.version+1
		}
		if own.latest[0] == 0 {
			own.latest = past.latest
		}
	})
}

// logistics tabulates 1 / (1 + e⁻ˣ), which takes most of a prediction's time otherwise.
var logistics = func() (table [2*logisticReach*logisticSteps + 1]float32) {
	for i := range table {
		table[i] = float32(1 / (1 + math.Exp(logisticReach-float64(i)/logisticSteps)))
	}
	return table
}()

const logisticReach, logisticSteps = 10, 32

func logistic(x float32) float32 {
	return logistics[max(min(int((x+logisticReach)*logisticSteps+0.5), len(logistics)-1), 0)]
}
