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

// A door stands between one usher and the API server, and holds the calls that a test picks until it opens.
type door struct {
	w          *world
	kubeconfig string
	held       atomic.Int64
	open       func()
}

func isPodRead(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/pods")
}

func (w *world) newDoor(holds func(*http.Request) bool) *door {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(w.Config().Host)))
	proxy.Transport, proxy.FlushInterval, proxy.ErrorLog = must(rest.TransportFor(w.Config())), -1, log.New(io.Discard, "", 0)
	opened := make(chan struct{})
	d := &door{w: w, open: sync.OnceFunc(func() { close(opened) })}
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
	d.kubeconfig = w.file("door.kubeconfig", `
clusters: [{name: door, cluster: {server: "`+server.URL+`"}}]
contexts: [{name: door, context: {cluster: door}}]
current-context: door
`)
	return d
}

func (d *door) awaitHeld(calls int64) {
	d.w.t.Helper()
	kubetest.Eventually(d.w.t, "the door holds the calls", func() bool { return d.held.Load() >= calls })
}
