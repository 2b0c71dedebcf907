package api

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"github.com/usher/usher/internal/admission/live/service"
)

const (
	// forwardedHeader marks a call that has made its one hop.
	forwardedHeader = "Usher-Forwarded"
	// The leader's address is asked for again after trustTime, or after doubtTime once it has failed.
	trustTime  = time.Second
	doubtTime  = 100 * time.Millisecond
	lookupTime = time.Second
)

// A forwarder passes calls on to the leader.
type forwarder struct {
	own        string
	checkSetup func(http.Header) error // nil where any will do
	lookUp     func(context.Context) (string, error)
	transport  *http.Transport
	log        *slog.Logger

	mutex    sync.Mutex
	leader   *hop // nil while none is known
	lookedUp time.Time
	doubted  bool
}

// A hop is the way to one leader.
type hop struct {
	address string
	proxy   *httputil.ReverseProxy
	// tenure ends once another replica leads. That cancels the calls which a hung leader still holds.
	tenure            context.Context
	endTenure         context.CancelFunc
	warn, warnOfSetup sync.Once
}

func newForwarder(own string, lookUp func(context.Context) (string, error), certificate *certificate, log *slog.Logger) *forwarder {
	dialer := &net.Dialer{Timeout: probeTime}
	transport := &http.Transport{
		DialContext: dialer.DialContext, MaxIdleConnsPerHost: service.MaxQueuedCalls, IdleConnTimeout: idleTime / 2, DisableCompression: true,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return (&tls.Dialer{NetDialer: dialer, Config: certificate.peerTLS(hostName(address), log)}).DialContext(ctx, network, address)
		},
	}
	return &forwarder{own: own, lookUp: lookUp, transport: transport, log: log}
}

func (f *forwarder) forward(w http.ResponseWriter, r *http.Request) {
	var leader *hop
	if r.Header.Get(forwardedHeader) == "" {
		leader = f.find()
	}
	if leader == nil {
		writeProblem(w, http.StatusServiceUnavailable, "the service is not ready: its ledger is being recovered, or cannot be reached or written; try again")
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(leader.tenure, cancel)()
	watch := time.AfterFunc(trustTime, func() { f.watch(ctx) })
	defer watch.Stop()
	leader.proxy.ServeHTTP(w, r.WithContext(ctx))
}

// watch keeps asking who leads while a call is held, in case no other call comes to do so.
func (f *forwarder) watch(ctx context.Context) {
	for ctx.Err() == nil {
		f.find()
		time.Sleep(trustTime)
	}
}

// find returns the way to the leader, or nil. One caller asks the ledger, while the others wait.
func (f *forwarder) find() *hop {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if age := time.Since(f.lookedUp); age < doubtTime || age < trustTime && !f.doubted && f.leader != nil {
		return f.leader
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTime)
	defer cancel()
	address, err := f.lookUp(ctx)
	f.lookedUp, f.doubted = time.Now(), false
	// Where the ledger does not answer this replica, the last leader may still do so.
	if err != nil || f.leader != nil && f.leader.address == address {
		return f.leader
	}
	if f.leader != nil {
		f.leader.endTenure()
	}
	f.leader = nil
	if target, err := url.Parse(address); err == nil && target.Host != "" && address != f.own {
		f.leader = f.newHop(address, target)
		f.log.Info("forwarding to the leader", "leader", address)
	}
	return f.leader
}

func (f *forwarder) doubt() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.doubted = true
}

func (f *forwarder) newHop(address string, target *url.URL) *hop {
	h := &hop{address: address}
	h.tenure, h.endTenure = context.WithCancel(context.Background())
	h.proxy = &httputil.ReverseProxy{
		Transport: f.transport,
		ErrorLog:  slog.NewLogLogger(f.log.Handler(), slog.LevelDebug),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Set(forwardedHeader, "1")
			r.Out.Header.Del("Origin") // checked here already, and not the leader's
			r.Out.Header.Del("Expect")
		},
		ModifyResponse: func(reply *http.Response) error {
			if reply.StatusCode == http.StatusServiceUnavailable {
				f.doubt()
			}
			for name := range safeHeaders {
				reply.Header.Del(name) // this replica has set them
			}
			if f.checkSetup == nil {
				return nil
			}
			return f.checkSetup(reply.Header)
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if _, over := errors.AsType[*http.MaxBytesError](err); over {
				writeProblem(w, http.StatusRequestEntityTooLarge, unreadable(err).Error())
				return
			}
			if errors.Is(err, errOtherSetup) {
				h.warnOfSetup.Do(func() { f.log.Error("not ready", "leader", address, "error", err) })
				writeProblem(w, http.StatusServiceUnavailable, err.Error())
				return
			}
			if f.doubt(); !errors.Is(r.Context().Err(), context.Canceled) {
				h.warn.Do(func() {
					f.log.Warn("the leader cannot be reached; if it runs, check its --advertise", "leader", address, "error", err)
				})
			}
			writeProblem(w, http.StatusServiceUnavailable, "the leader did not answer; send the same call again to learn its outcome")
		},
	}
	return h
}
