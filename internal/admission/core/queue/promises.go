package queue

import "github.com/usher/usher/internal/admission/core/cluster"

// While room is cleared for a reservation, others are kept out, promised parties among them. So to refuse
// a waiting request for a promise can cost that party more than to admit it. Three rules prevent that:
//
//   - A holder whose reservation has kept out a promised party takes the room that was cleared.
//   - A wide request that waits for ever is not held back, since its room would only be cleared again later.
//   - A request that a promise has refused gets no reservation for as long as that refusal binds it.

// PromiseKeeper is a policy that refuses some requests to keep room for a promised party.
// Those refusals bind under every objective.
type PromiseKeeper interface {
	RefusedForAPromise() bool
	IsPromised(r *cluster.Request) bool
}

// keepsRoomForAPromise reports whether that is why the policy has just refused a request.
func (l *Line) keepsRoomForAPromise() bool {
	keeper, keeps := l.engine.Policy().(PromiseKeeper)
	return keeps && keeper.RefusedForAPromise()
}

// yieldsToPromises reports whether r must leave the room that is kept for a promise. That room may
// grow to all of a small cluster, so one that waits for ever need leave no more than a quarter.
func (l *Line) yieldsToPromises(r *cluster.Request) bool {
	return r.Patience < cluster.Forever || width(r, l.engine.Fleet().TotalCapacity()) < wideShare && !l.finder.leavesAQuarter(r)
}

// refusalBinds reports whether the refusal that the policy has just given stands, for one that has waited so long.
func (l *Line) refusalBinds(r *cluster.Request, waited cluster.Millis) bool {
	forAPromise := l.keepsRoomForAPromise()
	return l.isJudged(r, waited, forAPromise) && (!forAPromise || l.yieldsToPromises(r))
}

// noteKeptOut notes that r would fit, were it not for the reservation.
func (l *Line) noteKeptOut(r *cluster.Request) {
	if keeper, keeps := l.engine.Policy().(PromiseKeeper); keeps && keeper.IsPromised(r) {
		l.reservation.holder.keptOutPromised = true
	}
}
