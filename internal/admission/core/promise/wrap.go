package promise

import (
	"fmt"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
)

// Wrap returns inner, held to the terms. In order of precedence, it refuses what would use the
// headroom, refuses what would take the room kept for a party that risks being shut out, and admits
// what a promise cannot afford to lose. The rest is left to inner, which sees each penalty as part
// of the price. Deciding changes no count. Without terms, Wrap returns inner itself.
func (k *Keeper) Wrap(inner policy.Policy) policy.Policy { return k.wrap(inner, true) }

// Observe returns inner with its decisions unchanged, but counted against the terms.
func (k *Keeper) Observe(inner policy.Policy) policy.Policy { return k.wrap(inner, false) }

func (k *Keeper) wrap(inner policy.Policy, binding bool) policy.Policy {
	if !k.scenario.Terms.Bind() {
		return inner
	}
	k.binds = k.binds || binding
	w := &wrapped{Policy: inner, keeper: k, binding: binding, slots: map[*account]*slotCount{}}
	w.placer, _ = inner.(policy.Placer)
	w.watcher, _ = inner.(policy.Watcher)
	return w
}

// KeeperOf returns the keeper that wraps or observes p, or nil.
func KeeperOf(p policy.Policy) *Keeper {
	if w, is := p.(*wrapped); is {
		return w.keeper
	}
	return nil
}

type wrapped struct {
	policy.Policy
	placer  policy.Placer
	watcher policy.Watcher
	keeper  *Keeper
	binding bool

	// slots are counted when first needed, and again when the open nodes have changed.
	slots     map[*account]*slotCount
	counts    []*slotCount // the same, for speed
	countedAt int

	engine *policy.State // the state of the engine, once anything has run on it

	keptRoom bool // whether Admit last refused for the sake of a promise

	// What the inner policy is shown.
	marked cluster.Request
	state  policy.State
}

func (w *wrapped) Count(now cluster.Millis, r *cluster.Request, v engine.Verdict) {
	w.keeper.Count(now, r, v)
	w.noteNearMisses()
}

func (w *wrapped) Place(s *policy.State, r *cluster.Request) place.NodeID {
	if w.placer != nil {
		return w.placer.Place(s, r)
	}
	return s.Fleet.Find(r.Demand, r.Selector, s.LastNode)
}

func (w *wrapped) Started(s *policy.State, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	w.engine = s
	w.recount(s.Fleet, seats)
	if w.watcher != nil {
		w.watcher.Started(s, r, seats, start)
	}
}

func (w *wrapped) Ended(s *policy.State, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	w.recount(s.Fleet, seats)
	if !s.Moving {
		w.keeper.noteLifetime(r, s.Now-start)
		w.keeper.noteTurnover(r)
	}
	if w.watcher != nil {
		w.watcher.Ended(s, r, seats, start)
	}
}

func (w *wrapped) recount(fleet *place.Fleet, seats []place.Seat) {
	for _, c := range w.counts {
		for _, seat := range seats {
			c.recount(fleet, seat.Node)
		}
	}
}

func (w *wrapped) Admit(s *policy.State, r *cluster.Request, seats []place.Seat) bool {
	if !w.binding {
		return w.Policy.Admit(s, r, seats)
	}
	parties := w.keeper.partiesOf(r)
	seen := w.seen(r, parties)
	if w.keptRoom = false; w.keeper.intoHeadroom(s.Fleet, r) >= 0 {
		return false
	}
	if a, _ := w.crowdedOut(s, seen, parties, seats); a != nil {
		w.keptRoom = true
		return false
	}
	return easeOf(parties, s.Now) < short || w.Policy.Admit(w.withHeadroom(s), seen, seats)
}

func (w *wrapped) WhyNot(s *policy.State, r *cluster.Request, seats []place.Seat) string {
	if !w.binding {
		return w.Policy.WhyNot(s, r, seats)
	}
	k, parties := w.keeper, w.keeper.partiesOf(r)
	seen := w.seen(r, parties)
	if j := k.intoHeadroom(s.Fleet, r); j >= 0 {
		return fmt.Sprintf("refused to keep headroom for the loss of %s: %s %s must stay free, and this would leave %s",
			nodesInWords(k.scenario.Terms.HeadroomNodes), k.keptFree(s.Fleet, j), s.Fleet.Spec().Resources[j], k.keptFree(s.Fleet, j)+k.spare(s.Fleet, r, j))
	}
	if a, places := w.crowdedOut(s, seen, parties, seats); a != nil {
		return fmt.Sprintf("refused to keep the promise to %s, which has been short of room: %s of it is rejected so far, and room is kept for %d more",
			Describe(a.Promise), percent(k.standing(a, s.Now).Share), places)
	}
	why := w.Policy.WhyNot(w.withHeadroom(s), seen, seats)
	if seen != r {
		why += fmt.Sprintf("; that counts its penalty as %.3g more an hour", seen.RevenuePerHour()-r.RevenuePerHour())
	}
	return why
}

// seen returns r as the inner policy sees it, which holds until the next call.
func (w *wrapped) seen(r *cluster.Request, parties [2]*party) *cluster.Request {
	markUp := markUp(r, parties)
	if markUp == 0 {
		return r
	}
	w.marked = *r
	w.marked.PricePerHour += markUp
	return &w.marked
}

// withHeadroom returns s as the inner policy sees it, which keeps its own room on top of the headroom.
func (w *wrapped) withHeadroom(s *policy.State) *policy.State {
	if w.keeper.scenario.Terms.HeadroomNodes == 0 {
		return s
	}
	headroom := w.state.Headroom[:0]
	for j := range w.keeper.headroom {
		headroom = append(headroom, w.keeper.keptFree(s.Fleet, j))
	}
	w.state = *s
	w.state.Headroom = headroom
	return &w.state
}

// slotsFor returns the up-to-date count for a guarded account.
func (w *wrapped) slotsFor(s *policy.State, a *account) *slotCount {
	if w.countedAt != s.NodeChanges {
		clear(w.slots)
		w.countedAt = s.NodeChanges
	}
	if c := w.slots[a]; c != nil && c.shape == a.shape {
		return c
	}
	maps.DeleteFunc(w.slots, func(a *account, _ *slotCount) bool { return a.shape == nil })
	w.slots[a] = countSlots(s.Fleet, a.shape)
	w.counts = slices.AppendSeq(w.counts[:0], maps.Values(w.slots))
	return w.slots[a]
}

// KeptFree tells a waiting line of the headroom, which it must not overrule.
func (w *wrapped) KeptFree(fleet *place.Fleet, resource int) cluster.Amount {
	if inner, is := w.Policy.(*wrapped); is && !w.binding {
		return inner.KeptFree(fleet, resource)
	}
	if !w.binding || w.keeper.scenario.Terms.HeadroomNodes == 0 {
		return 0
	}
	return w.keeper.keptFree(fleet, resource)
}

// IsPromised tells a waiting line whether r's type or customer has a promise.
func (w *wrapped) IsPromised(r *cluster.Request) bool {
	parties := w.keeper.partiesOf(r)
	return w.binding && len(parties[0].accounts)+len(parties[1].accounts) > 0
}

// RefusedForAPromise tells a waiting line that the latest refusal was to keep room for a promised party.
func (w *wrapped) RefusedForAPromise() bool { return w.keptRoom }
