// Package client calls usher serve, which decides whom a cluster admits and where they run.
//
// Every call is idempotent. After a 503 or a broken connection it is sent again until its context
// ends, so give the context a deadline. If Submit fails that way the request may have been
// admitted, or may yet be: send it again with the same id to learn the outcome, or Release it to give it up.
package client

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/usher/usher/internal/httpcall"
)

// Client calls one service, through any of its replicas. It is safe for concurrent use.
type Client struct {
	caller *httpcall.Caller
}

// Options are a client's settings.
type Options struct {
	Token      string       // empty for a service that has none
	HTTPClient *http.Client // nil will do, unless TLS needs settings of its own
}

// New returns a client of the service at a URL such as http://127.0.0.1:8470. It does not connect yet.
func New(server string, options Options) (*Client, error) {
	caller, err := httpcall.New(server, options.Token, options.HTTPClient)
	if err != nil {
		return nil, err
	}
	return &Client{caller}, nil
}

// Error is a call that the service refused. A rejected request is an answer, not an Error.
type Error struct {
	// StatusCode is 404 for an unknown id, 409 for a conflict, 422 for a bad order, 401 or 403 for
	// a bad token, and 503 where the service was unavailable until the context ended.
	StatusCode int
	Message    string

	cause error
}

func (e *Error) Error() string { return e.Message }

// Unwrap lets errors.Is find the context's error, where that ended the retries.
func (e *Error) Unwrap() error { return e.cause }

func do[T any](ctx context.Context, c *Client, call httpcall.Call) (T, error) {
	answer, err := httpcall.Do[T](ctx, c.caller, call)
	if refusal, ok := errors.AsType[*httpcall.Error](err); ok {
		err = &Error{refusal.StatusCode, err.Error(), err}
	}
	return answer, err
}

// Submit asks for an order to be admitted, under an id of the caller's choosing. A repeat decides
// nothing and returns the request as it now stands; the same id with another order is a conflict.
func (c *Client) Submit(ctx context.Context, id string, order Order) (Request, error) {
	return do[Request](ctx, c, order.call(id))
}

// DryRun returns what Submit would, but books and records nothing.
func (c *Client) DryRun(ctx context.Context, id string, order Order) (Request, error) {
	call := order.call(id)
	call.Query = map[string]string{"dry_run": "true"}
	return do[Request](ctx, c, call)
}

// Get returns a request as it now stands.
func (c *Client) Get(ctx context.Context, id string) (Request, error) {
	return do[Request](ctx, c, httpcall.To(http.MethodGet, "requests", id))
}

// Wait returns a request once it is no longer Waiting.
func (c *Client) Wait(ctx context.Context, id string) (Request, error) {
	call := httpcall.To(http.MethodGet, "requests", id)
	call.Hold = 30 * time.Second
	call.Query = map[string]string{"wait": call.Hold.String()}
	for {
		soonest := time.After(time.Second) // a replica that is stopping answers at once
		request, err := do[Request](ctx, c, call)
		if err != nil || request.Status != Waiting {
			return request, err
		}
		select {
		case <-ctx.Done():
			return request, ctx.Err()
		case <-soonest:
		}
	}
}

// Resize changes the demand of each copy of a running request, and its price unless that is nil.
// A growth that is refused is a conflict, and changes nothing.
func (c *Client) Resize(ctx context.Context, id string, demand Amounts, pricePerHour *float64) (Request, error) {
	return do[Request](ctx, c, httpcall.WithJSON(httpcall.To(http.MethodPatch, "requests", id), sentOrder{Demand: demand, PricePerHour: pricePerHour}))
}

// Release ends a request. It also succeeds for one that has ended, or is unknown.
// An order that comes later under an unknown id books nothing, and is answered as Released.
func (c *Client) Release(ctx context.Context, id string) error {
	_, err := do[struct{}](ctx, c, httpcall.To(http.MethodDelete, "requests", id))
	return err
}

// Requests returns a page of requests, newest first.
func (c *Client) Requests(ctx context.Context, q RequestQuery) (RequestPage, error) {
	call := httpcall.To(http.MethodGet, "requests")
	call.Query = map[string]string{
		"status": string(q.Status), "type": q.Type, "customer": q.Customer, "node": q.Node,
		"since": instant(q.Since), "until": instant(q.Until), "limit": count(q.Limit), "after": q.After,
	}
	return do[RequestPage](ctx, c, call)
}

// Nodes returns a page of nodes, in the order in which they joined.
func (c *Client) Nodes(ctx context.Context, q NodeQuery) (NodePage, error) {
	call := httpcall.To(http.MethodGet, "nodes")
	call.Query = map[string]string{"pool": q.Pool, "state": string(q.State), "limit": count(q.Limit), "after": q.After}
	return do[NodePage](ctx, c, call)
}

// Status returns the state of the service at a glance.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return do[Status](ctx, c, httpcall.To(http.MethodGet, "status"))
}

// ReportLoad tells how long a job would take on a node, over its time on an idle reference host.
// A report counts for 15 seconds.
func (c *Client) ReportLoad(ctx context.Context, node string, index float64) error {
	_, err := do[struct{}](ctx, c, httpcall.WithJSON(httpcall.To(http.MethodPut, "nodes", node, "load"), map[string]float64{"index": index}))
	return err
}

func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func count(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}
