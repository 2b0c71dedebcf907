package api

import (
	"context"

	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
)

// routeBrowsing adds the routes by which a person looks around. Ids and names are in their queries, since
// a browser rewrites a path that has a part such as "..", however that is escaped.
func (rt *router) routeBrowsing() {
	register(rt, route{
		pattern: "GET /v1/queue", name: "list-queue", role: readRole,
		summary: "List the waiting requests, oldest first, with why each waits and when it should start",
	}, rt.queue)
	register(rt, route{
		pattern: "GET /v1/search", name: "search-requests", role: readRole,
		summary: "Search the requests, newest first, reading a bounded part of the ledger in each call",
	}, rt.search)
	register(rt, route{
		pattern: "GET /v1/lookup", name: "look-up-request", role: readRole,
		summary: "Get any request that the ledger keeps, also after its id has been forgotten",
	}, rt.lookUp)
	register(rt, route{
		pattern: "GET /v1/customers", name: "list-customers", role: readRole,
		summary: "List the customers with their shares and use, those that use most first",
	}, rt.customers)
	register(rt, route{
		pattern: "GET /v1/customer", name: "get-customer", role: readRole,
		summary: "Get a customer's share, use, waits, promises and evictions",
	}, rt.customer)
}

type queueInput struct {
	Type     string `query:"type"`
	Customer string `query:"customer"`
	Text     string `query:"text" doc:"A part of the id, the job's name or the user's."`
	Offset   int    `query:"offset" minimum:"0" doc:"How many to skip."`
	Limit    int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

func (rt *router) queue(ctx context.Context, in *queueInput) (*reply[view.QueuePage], error) {
	return answer(rt.service.Queue(ctx, service.QueueQuery{
		Type: in.Type, Customer: in.Customer, Text: in.Text, Window: service.Window{Offset: in.Offset, Limit: in.Limit},
	}))
}

type searchInput struct {
	RequestSelection
	Text  string `query:"text" doc:"A part of the id, the job's name or the user's."`
	Limit int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

func (rt *router) search(ctx context.Context, in *searchInput) (*reply[view.SearchPage], error) {
	filter, err := in.filter(in.Limit)
	if err != nil {
		return nil, err
	}
	filter.Text = in.Text
	return answer(rt.service.Search(ctx, filter))
}

type lookUpInput struct {
	ID       string `query:"id" required:"true"`
	Position int64  `query:"position" minimum:"0" maximum:"1e15" doc:"Which request is meant, where the id was used more than once. Left out, the latest."`
}

func (rt *router) lookUp(ctx context.Context, in *lookUpInput) (*reply[view.Request], error) {
	return answer(rt.service.LookUp(ctx, in.ID, in.Position))
}

type customersInput struct {
	Text   string `query:"text" doc:"A part of the name."`
	Offset int    `query:"offset" minimum:"0" doc:"How many to skip."`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

func (rt *router) customers(ctx context.Context, in *customersInput) (*reply[view.CustomerPage], error) {
	return answer(rt.service.Customers(ctx, in.Text, service.Window{Offset: in.Offset, Limit: in.Limit}))
}

type customerInput struct {
	Name string `query:"name" required:"true"`
}

func (rt *router) customer(ctx context.Context, in *customerInput) (*reply[view.CustomerReport], error) {
	return answer(rt.service.Customer(ctx, in.Name))
}
