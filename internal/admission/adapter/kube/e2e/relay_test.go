package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
)

// A relay stands between one usher and the API server, and holds the calls that a test picks until it opens.
type relay struct {
	w          *world
	kubeconfig string
	held       atomic.Int64
	open       func()
}

func isPodRead(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/pods")
}

func (w *world) newRelay(holds func(*http.Request) bool) *relay {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(w.Config().Host)))
	proxy.Transport, proxy.FlushInterval, proxy.ErrorLog = must(rest.TransportFor(w.Config())), -1, log.New(io.Discard, "", 0)
	opened := make(chan struct{})
	d := &relay{w: w, open: sync.OnceFunc(func() { close(opened) })}
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if holds(r) {
			d.held.Add(1)
			select {
			case <-opened:
			case <-w.t.Context().Done():
				return
			}
		}
		proxy.ServeHTTP(reply, r)
	}))
	w.t.Cleanup(server.Close)
	d.kubeconfig = w.file("relay.kubeconfig", `
clusters: [{name: relay, cluster: {server: "`+server.URL+`"}}]
contexts: [{name: relay, context: {cluster: relay}}]
current-context: relay
`)
	return d
}

func (d *relay) awaitHeld(calls int64) {
	d.w.t.Helper()
	kubetest.Eventually(d.w.t, "the relay holds the calls", func() bool { return d.held.Load() >= calls })
}
