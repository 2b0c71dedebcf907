package queue

import (
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
)

// A cause is what settled a decision.
type cause uint8

const (
	byEngine cause = iota
	roomKept
	othersFirst
	outOfPatience
)

// Explain puts the latest decision of Decide or Next into words. Call it before the seats are taken.
func (l *Line) Explain(d *engine.Decision) string { return l.explain(d, l.engine.Explain) }

// ExplainQuickly is to Explain as Engine.ExplainQuickly is to Engine.Explain.
func (l *Line) ExplainQuickly(d *engine.Decision) string {
	return l.explain(d, l.engine.ExplainQuickly)
}

func (l *Line) explain(d *engine.Decision, engineSays func(*engine.Decision) string) string {
	var why string
	switch l.cause {
	case outOfPatience:
		if d.Verdict == engine.Refused {
			return "its patience ended while the policy kept the room for others"
		}
		return "its patience ended before there was room for it"
	case roomKept:
		why = "the room that it would take is reserved for a waiting request of type " + l.reservation.holder.request.Type.Text
	case othersFirst:
		why = "others are waiting, and the first to come is served first"
	default:
		why = engineSays(d)
	}
	if d.Verdict == engine.NoRoom && d.Request.Patience > 0 && l.finder.barredByHeadroom(d.Request) {
		why += "; it does not wait, since it would use the headroom even of an empty cluster"
	}
	if l.Len() >= MaxWaiting && d.Request.Patience > 0 && (d.Verdict == engine.NoRoom || d.Verdict == engine.Refused) {
		why += fmt.Sprintf("; the line is full, with %d waiting", l.Len())
	}
	return why
}

// WhyWaiting says what keeps a request waiting at now, or "" if it is not in the line.
// Like Decide, it changes nothing but ends the life of the latest decision.
func (l *Line) WhyWaiting(now cluster.Millis, ticket int64) string {
	e, res := l.byTicket[ticket], &l.reservation
	switch {
	case e == nil:
		return ""
	case e == res.holder:
		return res.describe(now, l.engine.Fleet().Name(res.nodes[0]))
	case l.discipline == FCFS && e != l.oldest():
		return "the first to come is served first"
	}
	var d engine.Decision
	l.finder.askHeadroom(l.engine.Policy())
	if l.seat(now, e.request, now-e.arrival, &d); d.Verdict == engine.Admitted {
		return "it has room, and starts when its turn comes"
	}
	return l.ExplainQuickly(&d)
}

func (res *reservation) describe(now cluster.Millis, firstNode string) string {
	why := "room is being cleared for it on " + firstNode
	if len(res.nodes) > 1 {
		why = fmt.Sprintf("room is being cleared for it on %d nodes, the first %s", len(res.nodes), firstNode)
	}
	if res.declared && res.startAt > now {
		why += fmt.Sprintf("; by the declared lifetimes it starts within %d min", (res.startAt-now+cluster.Minute-1)/cluster.Minute)
	}
	return why
}
