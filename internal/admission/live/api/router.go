// Package api has the service's HTTP routes, what guards them, and the
// server that runs them beside the service.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/service"
)

// A router answers HTTP for one replica.
type router struct {
	service     *service.Service
	store       *ledger.Store
	log         *slog.Logger
	metrics     *metrics
	keys        keyring
	names       []string // what a browser may call a server that has no token, besides localhost
	leader      *forwarder
	lanes       lanes
	certificate *certificate // nil without TLS
	// stopping ends when a graceful stop begins.
	stopping context.Context
	// driverReady may be nil.
	driverReady func() bool

	mux     *http.ServeMux
	api     huma.API
	methods map[string][]string // by path
}

// handler returns all the routes. The dashboard may be nil.
func (rt *router) handler(dashboard http.Handler) http.Handler {
	rt.routeV1()
	for path, methods := range rt.methods {
		rt.mux.Handle(path, rt.unrouted(methods))
	}
	rt.mux.Handle("/", rt.unrouted(nil))

	rt.open("GET /healthz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { writeText(w, "ok") }))
	rt.open("GET /readyz", http.HandlerFunc(rt.ready))
	rt.open("GET /metrics", rt.scrapes())
	rt.open("GET /openapi.json", rt.document())
	if dashboard != nil {
		rt.open("GET /{$}", withHeaders(pageHeaders, dashboard))
		rt.open("GET /assets/", withHeaders(pageHeaders, dashboard))
	}
	if rt.keys.empty() {
		return withHeaders(safeHeaders, sameOriginOnly(rt.mux, rt.names))
	}
	return withHeaders(safeHeaders, rt.mux)
}

func (rt *router) routeV1() {
	rt.mux, rt.methods = http.NewServeMux(), map[string][]string{}
	rt.api = huma.NewAPI(humaConfig(), rt)
	rt.routeRequests()
	rt.routeBrowsing()
	rt.routeEvictions()
	rt.routeNodes()
	rt.routeFleet()
	rt.routeReload()
	rt.routePolicy()
	rt.routeEvents()
	rt.routeHistory()
}

// open adds a route that needs no token, and that this replica answers itself.
func (rt *router) open(pattern string, handler http.Handler) {
	rt.mux.Handle(pattern, rt.observed(pattern, slog.LevelDebug, handler))
}

// ServeHTTP is for huma.Adapter.
func (rt *router) ServeHTTP(w http.ResponseWriter, r *http.Request) { rt.mux.ServeHTTP(w, r) }

// Handle is how huma adds a route. Every /v1 route so passes the same guards, in this order.
func (rt *router) Handle(op *huma.Operation, answer func(huma.Context)) {
	route, pattern := op.Metadata[routeKey].(route), op.Method+" "+op.Path
	rt.methods[op.Path] = append(rt.methods[op.Path], op.Method)

	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if loss := rt.store.Loss(); loss != nil {
			writeProblem(w, http.StatusServiceUnavailable, loss.Error())
			return
		}
		if !rt.service.Leading() {
			rt.leader.forward(w, r)
			return
		}
		answer(humago.NewContext(op, r, w))
	})
	handler = rt.limited(route.pace, handler)
	handler = rt.keys.require(route.role, handler)

	level := slog.LevelDebug
	if route.role == adminRole {
		level = slog.LevelInfo // an operator's changes are few, and worth a record
	}
	rt.mux.Handle(pattern, rt.observed(pattern, level, handler))
}

// unrouted answers a path that is unknown, or that takes only these methods.
func (rt *router) unrouted(methods []string) http.Handler {
	refuse := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if methods == nil {
			writeProblem(w, http.StatusNotFound, "there is no such route; /openapi.json lists them, and a slash in an id is written %2F")
			return
		}
		allowed := strings.Join(methods, ", ")
		w.Header().Set("Allow", allowed)
		writeProblem(w, http.StatusMethodNotAllowed, "this route takes "+allowed)
	})
	guarded := rt.keys.require(readRole, refuse)
	return rt.observed("other", slog.LevelDebug, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			guarded.ServeHTTP(w, r)
			return
		}
		refuse(w, r)
	}))
}

func (rt *router) ready(w http.ResponseWriter, r *http.Request) {
	switch {
	case rt.stopping.Err() != nil:
		writeProblem(w, http.StatusServiceUnavailable, stoppingMessage)
	case rt.store.Loss() != nil:
		writeProblem(w, http.StatusServiceUnavailable, "the ledger has lost data, so nothing is decided; the log says how to restore it")
	case rt.driverReady != nil && !rt.driverReady():
		writeProblem(w, http.StatusServiceUnavailable, "the cluster is still being read")
	case rt.service.Leading():
		rt.tellSetup(w.Header())
		writeText(w, "ready")
	default:
		ctx, cancel := context.WithTimeout(r.Context(), probeTime)
		defer cancel()
		rt.leader.forward(w, r.WithContext(ctx))
	}
}
