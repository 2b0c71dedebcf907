package api

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

var errMirrored = &failure.Error{Kind: failure.Conflict, Message: "the requests are the cluster's pods; create, resize and delete them there"}

var errVagueDryRun = fault.Usage("the query does not say whether this is a dry run", "write dry_run=true, or leave the query out")

func (e *exchange) isVagueOnDryRun() bool {
	return e.r.URL.RawQuery != "" && e.r.URL.Query().Get("dry_run") == ""
}

func (rt *router) routeRequests() {
	register(rt, route{
		pattern: "PUT /v1/requests/{id}", name: "submit", role: submitRole, body: reflect.TypeFor[order](),
		summary: "Decide a request; a repeat decides nothing, and another body is 409",
	}, rt.submit)
	register(rt, route{
		pattern: "GET /v1/requests/{id}", name: "get-request", role: readRole, pace: mayPoll,
		summary: "Get a request, or wait for its answer",
	}, rt.request)
	register(rt, route{
		pattern: "PATCH /v1/requests/{id}", name: "resize", role: submitRole, body: reflect.TypeFor[resize](),
		summary: "Move or resize a request; a refused growth is 409 and changes nothing",
	}, rt.resize)
	documentDeletion(register(rt, route{
		pattern: "DELETE /v1/requests/{id}", name: "release", role: submitRole,
		summary: "Release a request; an order that comes later under an unknown id books nothing",
	}, rt.release))
	register(rt, route{
		pattern: "GET /v1/requests", name: "list-requests", role: readRole,
		summary: "List requests, newest first",
	}, rt.requests)
}

type idInput struct {
	exchange
	ID string `path:"id"`
}

type submitInput struct {
	exchange
	ID     string `path:"id"`
	DryRun bool   `query:"dry_run" doc:"Decide, but book and record nothing."`
}

func (rt *router) submit(ctx context.Context, in *submitInput) (*reply[view.Request], error) {
	sent, err := decode[order](in.r.Body)
	switch {
	case err != nil:
		return nil, err
	case in.DryRun:
		return answer(rt.service.Try(ctx, in.ID, sent))
	case rt.service.Mirrored():
		return nil, errMirrored
	case in.isVagueOnDryRun():
		return nil, errVagueDryRun
	}
	return answer(rt.service.Submit(ctx, in.ID, sent))
}

type requestInput struct {
	ID   string `path:"id"`
	Wait string `query:"wait" doc:"How long to wait while it is waiting, such as 30s; 5m at most."`
}

func (rt *router) request(ctx context.Context, in *requestInput) (*reply[view.Request], error) {
	return longPoll(ctx, rt, in.Wait, func(ctx context.Context, wait time.Duration) (view.Request, error) {
		return rt.service.Describe(ctx, in.ID, wait)
	})
}

// longPoll lets get wait as long as the caller asks. A replica that is stopping answers at once with what it has.
func longPoll[T any](ctx context.Context, rt *router, asked string, get func(context.Context, time.Duration) (T, error)) (*reply[T], error) {
	wait, err := parseDuration("wait", quantity(asked))
	if err != nil {
		return nil, err
	}
	if wait > cluster.Millis(service.MaxWait.Milliseconds()) {
		return nil, fault.Usage(fmt.Sprintf("wait is over the limit of %v", service.MaxWait), "wait for less, and ask again")
	}
	if wait > 0 {
		poll, cancel := rt.untilStop(ctx)
		defer cancel()
		found, err := get(poll, time.Duration(wait)*time.Millisecond)
		if err == nil || rt.stopping.Err() == nil {
			return answer(found, err)
		}
	}
	return answer(get(ctx, 0))
}

func (rt *router) resize(ctx context.Context, in *idInput) (*reply[view.Request], error) {
	if rt.service.Mirrored() {
		return nil, errMirrored
	}
	size, err := decode[resize](in.r.Body)
	if err != nil {
		return nil, err
	}
	if size.Nodes != nil {
		return answer(rt.service.Move(ctx, in.ID, size))
	}
	return answer(rt.service.Resize(ctx, in.ID, size.Demand, size.PricePerHour))
}

type releaseInput struct {
	ID      string `path:"id"`
	Evicted bool   `query:"evicted" doc:"The caller has evicted it, so it did not end by itself."`
}

func (rt *router) release(ctx context.Context, in *releaseInput) (*deletion[view.Request], error) {
	if rt.service.Mirrored() {
		return nil, errMirrored
	}
	if in.Evicted {
		return deleted(rt.service.ReportEviction(ctx, in.ID))
	}
	return deleted(rt.service.Release(ctx, in.ID))
}

// RequestSelection is what a listing and a search have in common. huma reads only embedded types that are exported.
type RequestSelection struct {
	Status   string `query:"status" enum:"admitted,rejected,waiting,released,evicted"`
	Type     string `query:"type"`
	Customer string `query:"customer"`
	Node     string `query:"node"`
	After    string `query:"after" doc:"The next of the page before."`
}

type requestsInput struct {
	RequestSelection
	Since string `query:"since" doc:"Those that arrived at this time or later."`
	Until string `query:"until" doc:"Those that arrived before this time."`
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}

func (rt *router) requests(ctx context.Context, in *requestsInput) (*reply[view.RequestPage], error) {
	filter, badAfter := in.filter(in.Limit)
	since, badSince := parseInstant("since", in.Since)
	until, badUntil := parseInstant("until", in.Until)
	if err := errors.Join(badAfter, badSince, badUntil); err != nil {
		return nil, err
	}
	filter.Since, filter.Until = since, until
	return answer(rt.service.Requests(ctx, filter))
}

func (in *RequestSelection) filter(limit int) (ledger.Filter, error) {
	filter := ledger.Filter{
		Status: ledger.Status(in.Status), Type: in.Type, Customer: in.Customer, Node: in.Node,
		NewestFirst: true, Limit: limit,
	}
	if in.After != "" {
		position, err := strconv.ParseInt(in.After, 10, 64)
		if err != nil {
			return filter, fault.Usage("after "+spelling.Quote(in.After)+" names no page", "pass the next of the page before")
		}
		filter.Before = &position
	}
	return filter, nil
}
