package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/httpcall"
)

// Config describes one replica.
type Config struct {
	// Service has all but its Store, Address and Observer, which Open fills in.
	Service service.Options
	// The ledger is in the PostgreSQL at the URL Database, or else in Folder.
	Database, Folder string
	// AcceptDataLoss opens a ledger that has lost data.
	AcceptDataLoss bool

	Listen            string // "" is httpcall.DefaultAddress
	Advertise         string // how other replicas reach this one, where Listen will not do
	CertFile, KeyFile string // for TLS
	Tokens            Tokens
	// Hangups, which may be nil, each have the files reloaded.
	Hangups <-chan os.Signal

	Dashboard http.Handler // may be nil
	// Driver, if any, calls the service from within the process, as the demo does. It starts before
	// the service leads, and its context ends before the service stops. An error stops the server.
	Driver func(context.Context, *service.Service) error
	// Ready, if set, holds /readyz back until the Driver has told the service all that it should know.
	Ready func() bool
}

// A Server is one replica: a ledger, the service on it, and the HTTP server before that.
type Server struct {
	router   *router
	http     *http.Server
	listener net.Listener
	url      string
	driver   func(context.Context, *service.Service) error
	hangups  <-chan os.Signal
	stop     context.CancelFunc
}

// Open checks the configuration, opens the ledger and binds the address. Run must follow.
func Open(ctx context.Context, c Config) (_ *Server, err error) {
	keys, keysErr := newKeyring(c.Tokens)
	certificate, certificateErr := loadCertificate(c.CertFile, c.KeyFile)
	scheme := "http"
	if certificate != nil {
		scheme = "https"
	}
	address, addressErr := listenAddress(cmp.Or(c.Listen, httpcall.DefaultAddress), !keys.empty())
	advertised, advertisedErr := parseAdvertised(c.Advertise, scheme)
	if err := cmp.Or(keysErr, certificateErr, addressErr, advertisedErr); err != nil {
		return nil, err
	}

	options := c.Service
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	if options.Store, err = openLedger(ctx, c, options.Logger); err != nil {
		return nil, err
	}
	defer closeOnError(options.Store, &err)
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	defer closeOnError(listener, &err)
	bound := listener.Addr().(*net.TCPAddr)
	if options.Address, err = advertise(advertised, scheme, bound); err != nil {
		return nil, err
	}

	rt := &router{
		store: options.Store, log: options.Logger, keys: keys, lanes: newLanes(), driverReady: c.Ready, certificate: certificate,
		metrics: newMetrics(options.Scenario.Types), names: []string{hostName(c.Listen)},
		leader: newForwarder(options.Address, options.Store.LeaderAddress, certificate, options.Logger),
	}
	rt.leader.checkSetup = rt.compareSetup
	if advertised != nil {
		rt.names = append(rt.names, hostName(advertised.Host))
	}
	options.Observer = rt.metrics
	if rt.service, err = service.New(options); err != nil {
		return nil, err
	}

	s := &Server{router: rt, listener: listener, url: scheme + "://" + bound.String(), driver: c.Driver, hangups: c.Hangups}
	rt.stopping, s.stop = context.WithCancel(context.Background())
	s.http = newHTTPServer(rt.handler(c.Dashboard), certificate, rt.log)
	if certificate == nil && !bound.IP.IsLoopback() {
		rt.log.Warn("tokens cross the network in the clear; give --tls-cert and --tls-key, unless a proxy encrypts")
	}
	return s, nil
}

func openLedger(ctx context.Context, c Config, log *slog.Logger) (*ledger.Store, error) {
	place, open, acceptLoss := c.Folder, ledger.OpenFolder, ledger.AcceptLossInFolder
	if c.Database != "" {
		place, open, acceptLoss = c.Database, ledger.OpenPostgres, ledger.AcceptLossInPostgres
	}
	if c.Database == "" {
		if err := ledger.CheckLocal(c.Folder); err != nil && !ledger.IsDataFolder(c.Folder) {
			return nil, err
		} else if err != nil { // what an earlier release stored must keep opening
			log.Error("move the ledger", "why", err)
		}
	}
	if c.Database == "" && !ledger.IsDataFolder(c.Folder) {
		log.Info("starting a new, empty ledger; if this cluster has one already, stop and give its folder as --data")
	}
	if c.AcceptDataLoss {
		switch what, err := acceptLoss(ctx, place); {
		case err != nil:
			return nil, err
		case what == "":
			log.Warn("the ledger is whole; take --accept-data-loss off, or a loss will not stop the next start")
		default:
			log.Error("going on with a ledger that has lost data", "what", what)
		}
	}
	return open(ctx, place)
}

func closeOnError(resource io.Closer, err *error) {
	if *err != nil {
		_ = resource.Close() // the first error is the one to tell
	}
}

func newHTTPServer(handler http.Handler, certificate *certificate, log *slog.Logger) *http.Server {
	open := &connections{limit: MaxConnections, unused: map[net.Conn]struct{}{}}
	server := &http.Server{
		Handler: handler, ConnState: open.changed, MaxHeaderBytes: MaxHeaderBytes,
		ReadHeaderTimeout: readTime, ReadTimeout: readTime, WriteTimeout: callTime + writeTime, IdleTimeout: idleTime,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	if certificate != nil {
		server.TLSConfig = certificate.serverTLS()
	}
	server.RegisterOnShutdown(open.closeUnused)
	return server
}

// URL returns the address that was bound, as in http://127.0.0.1:8470.
func (s *Server) URL() string { return s.url }

// Run answers at once, with 503 until the ledger is recovered. When ctx ends it answers the calls
// in hand, closes what Open opened, and returns nil.
func (s *Server) Run(ctx context.Context) error {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	// The service outlives ctx, since the calls in hand need it.
	serviceCtx, stopService := context.WithCancel(context.WithoutCancel(ctx))
	defer stopService()
	start := func(part func() error) <-chan error {
		done := make(chan error, 1)
		go func() {
			err := part()
			if done <- err; err != nil {
				fail()
			}
		}()
		return done
	}
	s.router.log.Info("listening", "url", s.url)
	s.router.log.Info("keeping the ledger", "in", s.router.store.Location())
	served := start(s.serve)
	decided := start(func() error { return s.router.service.Run(serviceCtx) })
	driven := start(func() error { return s.drive(ctx) })
	go atHangups(ctx, s.hangups, s.router.log, s.router.reload)

	// A service whose ledger is lost stays up to say so. Under a Mirror it stops instead: the other scheduler
	// knows what runs, so a new service can recover from that.
	var lost <-chan struct{}
	if s.router.service.Mirrored() {
		lost = s.router.store.Lost()
	}
	select {
	case <-ctx.Done():
	case <-lost:
		fail()
	}
	s.router.log.Info("stopping")
	s.stop()
	grace, cancel := context.WithTimeout(serviceCtx, stopTime)
	defer cancel()
	if err := s.http.Shutdown(grace); err != nil {
		s.router.log.Warn("some calls were cut off", "error", errors.Join(err, s.http.Close()))
	}
	err := errors.Join(<-served, <-driven)
	stopService()
	s.router.leader.transport.CloseIdleConnections()
	return errors.Join(cmp.Or(<-decided, s.router.store.Loss()), err, s.router.store.Close())
}

func (s *Server) serve() (err error) {
	if s.http.TLSConfig != nil {
		err = s.http.ServeTLS(s.listener, "", "")
	} else {
		err = s.http.Serve(s.listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *Server) drive(ctx context.Context) error {
	if s.driver == nil {
		return nil
	}
	if err := s.driver(ctx, s.router.service); ctx.Err() == nil {
		return err
	}
	return nil
}
