package api

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/httpcall"
)

// StandBy answers at a replica's address until ctx ends, for a replica that something other than the
// ledger elects. It is ready when ready says so. Where the ledger is shared it passes calls on to the
// leader; a folder it leaves alone. It returns the address that it had, for Open to take over.
func StandBy(ctx context.Context, c Config, ready func() bool) (string, error) {
	keys, keysErr := newKeyring(c.Tokens)
	certificate, certificateErr := loadCertificate(c.CertFile, c.KeyFile)
	address, addressErr := listenAddress(cmp.Or(c.Listen, httpcall.DefaultAddress), !keys.empty())
	_, advertisedErr := parseAdvertised(c.Advertise, "http")
	if err := cmp.Or(keysErr, certificateErr, addressErr, advertisedErr); err != nil {
		return "", err
	}
	log, mux := c.Service.Logger, http.NewServeMux()
	rest := func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, http.StatusServiceUnavailable, "this replica does not lead; ask the one that does, or try again")
	}
	if c.Database != "" {
		store, err := ledger.OpenPostgres(context.WithoutCancel(ctx), c.Database)
		if err != nil {
			return "", err
		}
		defer store.Close()
		leader := newForwarder("", store.LeaderAddress, certificate, log)
		defer leader.transport.CloseIdleConnections()
		rest = leader.forward
	}
	mux.HandleFunc("/", rest)
	mux.Handle("GET /metrics", newMetrics(nil).handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeText(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if ready() {
			writeText(w, "standing by")
		} else {
			writeProblem(w, http.StatusServiceUnavailable, "the cluster is still being read")
		}
	})
	var handler http.Handler = mux
	if keys.empty() {
		handler = sameOriginOnly(mux, []string{hostName(c.Listen)})
	}

	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return "", err
	}
	s := &Server{listener: listener, http: newHTTPServer(withHeaders(safeHeaders, handler), certificate, log)}
	log.Info("starting", "address", listener.Addr().String())
	defer context.AfterFunc(ctx, func() { _ = s.http.Close() })()
	go atHangups(ctx, c.Hangups, log, func(context.Context) (reloaded, error) {
		pair, err := certificate.read()
		return reloaded{Certificate: certificate.use(pair)}, err
	})
	err = s.serve()
	// The host stays as it was written, since it is a name that browsers may use.
	host, _, _ := net.SplitHostPort(cmp.Or(c.Listen, httpcall.DefaultAddress))
	_, port, splitErr := net.SplitHostPort(listener.Addr().String())
	return net.JoinHostPort(host, port), errors.Join(err, splitErr)
}
