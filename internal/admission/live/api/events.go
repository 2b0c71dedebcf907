package api

import (
	"context"
	"errors"
	"reflect"

	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
)

func (rt *router) routeEvents() {
	register(rt, route{
		pattern: "GET /v1/events", name: "list-events", role: readRole,
		summary: "List the known events",
	}, rt.events)
	register(rt, route{
		pattern: "PUT /v1/events/{id}", name: "announce", role: adminRole, body: reflect.TypeFor[announcement](),
		summary: "Announce a change in demand, or correct one",
	}, rt.announce)
	register(rt, route{
		pattern: "DELETE /v1/events/{id}", name: "withdraw", role: adminRole,
		summary: "Withdraw an event",
	}, rt.withdraw)
}

func (rt *router) events(ctx context.Context, _ *struct{}) (*reply[view.EventList], error) {
	events, err := rt.service.Events(ctx)
	return answer(view.EventList{Events: events}, err)
}

type announcement struct {
	Type   string   `json:"type,omitempty" doc:"Left out, all types."`
	From   string   `json:"from" format:"date-time"`
	To     string   `json:"to" format:"date-time"`
	Factor *float64 `json:"factor" doc:"How many times the usual arrivals come."`
	Note   string   `json:"note,omitempty"`
}

func (a announcement) parse() (view.Event, error) {
	if a.From == "" || a.To == "" || a.Factor == nil {
		return view.Event{}, fault.Usage("an event needs from, to and factor",
			`send them, as in {"from": "2030-01-31T18:00:00Z", "to": "2030-01-31T22:00:00Z", "factor": 3}`)
	}
	from, fromErr := parseInstant("from", a.From)
	to, toErr := parseInstant("to", a.To)
	return view.Event{Type: a.Type, From: timeOf(from), To: timeOf(to), Factor: *a.Factor, Note: a.Note}, errors.Join(fromErr, toErr)
}

func (rt *router) announce(ctx context.Context, in *idInput) (*reply[view.Event], error) {
	event, err := decode[announcement](in.r.Body)
	if err != nil {
		return nil, err
	}
	event.ID = in.ID
	return answer(rt.service.Announce(ctx, event))
}

func (rt *router) withdraw(ctx context.Context, in *idInput) (*struct{}, error) {
	if err := rt.service.Withdraw(ctx, in.ID); !failure.Is(err, failure.NotFound) {
		return nil, err
	}
	return nil, nil
}
