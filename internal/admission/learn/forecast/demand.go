package forecast

import (
	"slices"
	"sort"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Rates gives a type's arrivals an hour at a time to come.
type Rates interface {
	PerHour(typ *cluster.Name, at cluster.Millis) float64
}

// A kind is the window's arrivals of one type.
type kind struct {
	number int
	name   *cluster.Name
	events []workload.Event // that apply to it
	places []int32          // in the window
	// usualBefore[i] is how many of the first i would have come without the events of their time.
	usualBefore []float64
	followed    bool
}

// maxFollowed bounds the types that follow a forecast of their own. Rarer ones keep their recent rates.
const maxFollowed = 256

func (o *Outlook) index() {
	eventsOf := map[string][]workload.Event{}
	for _, event := range o.Events {
		if event.To > o.window[0].at {
			eventsOf[event.Type] = append(eventsOf[event.Type], event)
		}
	}
	o.kindOf, o.kindAt = map[*cluster.Name]*kind{}, make([]*kind, len(o.window))
	for i, a := range o.window {
		k := o.kindOf[a.request.Type]
		if k == nil {
			k = &kind{number: len(o.kindOf), name: a.request.Type, events: eventsOf[""], usualBefore: []float64{0}}
			if own := eventsOf[k.name.Text]; own != nil && k.name.Text != "" {
				k.events = slices.Concat(k.events, own)
			}
			o.kindOf[k.name], o.kinds = k, append(o.kinds, k)
		}
		k.usualBefore = append(k.usualBefore, k.usualBefore[len(k.places)]+k.usualShare(a.at))
		k.places, o.kindAt[i] = append(k.places, int32(i)), k
	}
	commonest := slices.Clone(o.kinds)
	slices.SortStableFunc(commonest, func(a, b *kind) int { return len(b.places) - len(a.places) })
	for _, k := range commonest[:min(len(commonest), maxFollowed)] {
		k.followed = true
	}
	o.kinds = slices.DeleteFunc(o.kinds, func(k *kind) bool { return !k.followed && k.events == nil })
}

// factor returns how many times its usual arrivals the events bring at a time.
func (k *kind) factor(at cluster.Millis) float64 {
	factor := 1.0
	for i := range k.events {
		if event := &k.events[i]; event.From <= at && at < event.To {
			factor *= event.Factor
		}
	}
	return min(factor, maxFactor)
}

// maxFactor bounds what overlapping events multiply up to, and so the size of a future.
const maxFactor = 100

// usualShare returns the chance that an arrival at a time would have come without the events.
func (k *kind) usualShare(at cluster.Millis) float64 { return 1 / max(k.factor(at), 1) }

// pieces cuts [from, to) where an event starts or ends, and calls visit with each piece's factor.
func (k *kind) pieces(from, to cluster.Millis, visit func(from, to cluster.Millis, factor float64)) {
	for from < to {
		end := to
		for i := range k.events {
			for _, edge := range [...]cluster.Millis{k.events[i].From, k.events[i].To} {
				if edge > from {
					end = min(end, edge)
				}
			}
		}
		visit(from, end, k.factor(from))
		from = end
	}
}

// before returns how many of the kind arrived before a time.
func (o *Outlook) before(k *kind, at cluster.Millis) int {
	return sort.Search(len(k.places), func(i int) bool { return o.window[k.places[i]].at >= at })
}

// usualPerHour returns the mean rate to expect in [from, to), were there no events.
func (o *Outlook) usualPerHour(k *kind, from, to cluster.Millis) float64 {
	recent := k.usualBefore[len(k.places)] / o.Span().Hours()
	if !k.followed {
		return recent
	}
	const mostPoints = 24
	points, sum := min((to-from-1)/cluster.Hour+1, mostPoints), 0.0
	for i := range points {
		sum += o.usual.PerHour(k.name, from+(to-from)/points*i+(to-from)/points/2)
	}
	return o.trust*sum/float64(points) + (1-o.trust)*recent
}

// Expected returns how many of a type will arrive in [from, to), events included.
func (o *Outlook) Expected(typ *cluster.Name, from, to cluster.Millis) float64 {
	arrivals := 0.0
	if k := o.kindOf[typ]; k != nil {
		k.pieces(from, to, func(from, to cluster.Millis, factor float64) {
			arrivals += factor * o.usualPerHour(k, from, to) * (to - from).Hours()
		})
	}
	return arrivals
}

// RecentPerHour returns a type's rate in the window, which is the one that Classes gives it.
func (o *Outlook) RecentPerHour(typ *cluster.Name) float64 {
	if k := o.kindOf[typ]; k != nil {
		return float64(len(k.places)) / o.Span().Hours()
	}
	return 0
}

// Growth returns how many times its recent rate a type will have in [from, to).
func (o *Outlook) Growth(typ *cluster.Name, from, to cluster.Millis) float64 {
	return o.Expected(typ, from, to) / (to - from).Hours() / o.RecentPerHour(typ)
}
