// Package api is the service's front door: its HTTP routes, what guards them, and the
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

// A door answers HTTP for one replica.
type door struct {
	service *service.Service
	store   *ledger.Store
	log     *slog.Logger
	metrics *metrics
	keys    keyring
	names   []string // what a browser may call a server that has no token, besides localhost
	leader  *forwarder
	lanes   lanes
	// stopping ends when a graceful stop begins.
	stopping context.Context

	mux     *http.ServeMux
	api     huma.API
	methods map[string][]string // by path
}

// handler returns all the routes. The dashboard may be nil.
func (d *door) handler(dashboard http.Handler) http.Handler {
	d.routeV1()
	for path, methods := range d.methods {
		d.mux.Handle(path, d.unrouted(methods))
	}
	d.mux.Handle("/", d.unrouted(nil))

	d.open("GET /healthz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { writeText(w, "ok") }))
	d.open("GET /readyz", http.HandlerFunc(d.ready))
	d.open("GET /metrics", d.metrics.handler())
	d.open("GET /openapi.json", d.document())
	if dashboard != nil {
		d.open("GET /{$}", withHeaders(pageHeaders, dashboard))
		d.open("GET /assets/", withHeaders(pageHeaders, dashboard))
	}
	if d.keys.empty() {
		return withHeaders(safeHeaders, sameOriginOnly(d.mux, d.names))
	}
	return withHeaders(safeHeaders, d.mux)
}

func (d *door) routeV1() {
	d.mux, d.methods = http.NewServeMux(), map[string][]string{}
	d.api = huma.NewAPI(humaConfig(), d)
	d.routeRequests()
	d.routeNodes()
	d.routePolicy()
	d.routeEvents()
	d.routeHistory()
}

// open adds a route that needs no token, and that this replica answers itself.
func (d *door) open(pattern string, handler http.Handler) {
	d.mux.Handle(pattern, d.observed(pattern, slog.LevelDebug, handler))
}

// ServeHTTP is for huma.Adapter.
func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) { d.mux.ServeHTTP(w, r) }

// Handle is how huma adds a route. Every /v1 route so passes the same guards, in this order.
func (d *door) Handle(op *huma.Operation, answer func(huma.Context)) {
	route, pattern := op.Metadata[routeKey].(route), op.Method+" "+op.Path
	d.methods[op.Path] = append(d.methods[op.Path], op.Method)

	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if loss := d.store.Loss(); loss != nil {
			writeProblem(w, http.StatusServiceUnavailable, loss.Error())
			return
		}
		if !d.service.Leading() {
			d.leader.forward(w, r)
			return
		}
		answer(humago.NewContext(op, r, w))
	})
	handler = d.limited(route.pace, handler)
	handler = d.keys.require(route.role, handler)

	level := slog.LevelDebug
	if route.role == adminRole {
		level = slog.LevelInfo // an operator's changes are few, and worth a record
	}
	d.mux.Handle(pattern, d.observed(pattern, level, handler))
}

// unrouted answers a path that is unknown, or that takes only these methods.
func (d *door) unrouted(methods []string) http.Handler {
	refuse := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if methods == nil {
			writeProblem(w, http.StatusNotFound, "there is no such route; /openapi.json lists them, and a slash in an id is written %2F")
			return
		}
		allowed := strings.Join(methods, ", ")
		w.Header().Set("Allow", allowed)
		writeProblem(w, http.StatusMethodNotAllowed, "this route takes "+allowed)
	})
	guarded := d.keys.require(readRole, refuse)
	return d.observed("other", slog.LevelDebug, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			guarded.ServeHTTP(w, r)
			return
		}
		refuse(w, r)
	}))
}

func (d *door) ready(w http.ResponseWriter, r *http.Request) {
	switch {
	case d.stopping.Err() != nil:
		writeProblem(w, http.StatusServiceUnavailable, stoppingMessage)
	case d.store.Loss() != nil:
		writeProblem(w, http.StatusServiceUnavailable, "the ledger has lost data, so nothing is decided; the log says how to restore it")
	case d.service.Leading():
		d.leader.setup.tell(w.Header())
		writeText(w, "ready")
	default:
		ctx, cancel := context.WithTimeout(r.Context(), probeTime)
		defer cancel()
		d.leader.forward(w, r.WithContext(ctx))
	}
}
