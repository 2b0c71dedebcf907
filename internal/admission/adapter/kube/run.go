// Package kube is the Kubernetes controller. It mirrors nodes and pods into the live service,
// which decides, and removes the gate of each pod that is admitted.
//
// Informers feed an inbox. One goroutine empties it into its picture of the cluster, hands the
// service all that has changed in one call and so one commit, and leaves the writes to workers.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/adapter/kube/webhook"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/httpcall"
)

// Options describes one replica.
type Options struct {
	// Server has all but what depends on the nodes. A policy with no scenario admits all that fits.
	// With no Listen it takes the usual address, or a free port if that is in use.
	Server api.Config
	// ChoosePlacement lets the nodes' resources choose the placement rule.
	ChoosePlacement bool
	Config          *config.Kube
	Patience        cluster.Millis

	Pin         bool
	BindTimeout time.Duration
	// GroupTimeout is how long an incomplete group waits for its next member.
	GroupTimeout time.Duration
	// OutageTimeout is how long the ledger may be down before all that waits is let go. At 0 nothing is.
	OutageTimeout time.Duration
	Autoscaler    Autoscaler

	Namespace, Name string // of the Lease, and of what the webhook uses
	Webhook         string // its address, or "" for none

	// Decider, if set, decides in place of the pod gate.
	Decider Decider
}

// A replica holds what is kept from one controller to the next.
type replica struct {
	Options
	log        *slog.Logger
	shadow     bool
	connection *rest.Config
	client     kubernetes.Interface
	kueue      names.Kueue
	informers  []cache.Informer
	namespaces client.Reader // has those that have opted in, in shadow mode
	anyPort    bool
}

// Run stands by until this replica holds the Lease, and then decides until ctx ends or the Lease is lost.
func Run(ctx context.Context, connection *rest.Config, options Options) error {
	r := &replica{Options: options, log: options.Server.Service.Logger, shadow: options.Server.Service.Shadow, anyPort: options.Server.Listen == ""}
	connection = rest.CopyConfig(connection)
	connection.QPS, connection.UserAgent = -1, "usher" // the number of writers is limit enough
	r.connection = connection
	lease, err := newLease(connection, r.Namespace, r.Name)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var denied atomic.Value
	mgr, err := r.connect(ctx, connection, lease, func(err error) {
		denied.Store(err)
		stop()
	})
	if err != nil {
		return err
	}

	standing, stopStanding := context.WithCancel(ctx)
	defer stopStanding()
	var standbyErr error
	stood := make(chan struct{})
	go func() {
		defer close(stood)
		standbyErr = r.listening(func() error {
			address, err := api.StandBy(standing, r.Server, lease.heldByAnother.Load)
			r.Server.Listen = cmp.Or(address, r.Server.Listen)
			return err
		})
		if standbyErr != nil {
			stop()
		}
	}()
	err = mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		stopStanding()
		if <-stood; standbyErr != nil {
			return standbyErr
		}
		return r.lead(ctx)
	}))
	if err == nil {
		err = start(ctx, mgr)
	}
	stopStanding()
	<-stood
	deniedErr, _ := denied.Load().(error)
	return cmp.Or(deniedErr, standbyErr, err)
}

// connect makes the manager, which asks for the Lease only once its caches are in sync.
func (r *replica) connect(ctx context.Context, connection *rest.Config, lease *lease, giveUp func(error)) (manager.Manager, error) {
	// In shadow mode with a ledger of its own, usher needs no election, and must not take the Lease from one that decides.
	alone := r.shadow && r.Server.Database == ""
	mgr, err := manager.New(connection, manager.Options{
		Logger: logr.FromSlogHandler(r.log.Handler()), Metrics: metricsserver.Options{BindAddress: "0"}, Cache: r.cacheOptions(giveUp),
		LeaderElection: !alone, LeaderElectionID: r.Name, LeaderElectionResourceLockInterface: lease, LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot reach the API server at %s: %w", connection.Host, err)
	}
	if r.Decider != nil {
		if r.Webhook != "" {
			err = webhook.Add(mgr, webhook.Options{Address: r.Webhook, Namespace: r.Namespace, Name: r.Name, Review: r.Decider.Review})
		}
		return mgr, cmp.Or(err, r.Decider.Connect(ctx, connection))
	}
	writing := rest.CopyConfig(connection)
	writing.ContentType = runtime.ContentTypeProtobuf
	if r.client, err = kubernetes.NewForConfig(writing); err != nil {
		return nil, err
	}
	if err := r.kueue.Look(ctx, r.client); err != nil {
		return nil, fmt.Errorf("cannot reach the API server at %s: %w", connection.Host, err)
	}
	go r.followKueue(ctx)
	if r.Webhook != "" {
		err = webhook.Add(mgr, webhook.Options{Address: r.Webhook, Namespace: r.Namespace, Name: r.Name, Shadow: r.shadow, Kueue: &r.kueue})
	}
	return mgr, errors.Join(err, r.watch(ctx, mgr.GetCache(), mgr.GetAPIReader()))
}

// followKueue notices that Kueue has been installed or removed. While the API server does not answer, its last word holds.
func (r *replica) followKueue(ctx context.Context) {
	const every = 10 * time.Second
	wait.UntilWithContext(ctx, func(ctx context.Context) { _ = r.kueue.Look(ctx, r.client) }, every)
}

// start runs the manager. One that is stopped before its caches are in sync never returns, and is left
// behind: it holds no Lease yet, and the program is about to end.
func start(ctx context.Context, mgr manager.Manager) error {
	const outcomes = 2
	ended := make(chan error, outcomes)
	go func() { ended <- mgr.Start(ctx) }()
	go func() {
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			ended <- nil
		}
	}()
	return <-ended
}

// listening runs listen, and again on a free port if the usual one is taken, as by a replica on the same machine.
func (r *replica) listening(listen func() error) error {
	err := listen()
	if r.anyPort && errors.Is(err, syscall.EADDRINUSE) {
		r.log.Warn("the usual address is in use; taking a free port", "usual", httpcall.DefaultAddress)
		r.Server.Listen = "127.0.0.1:0"
		return listen()
	}
	return err
}

func (r *replica) lead(ctx context.Context) error {
	decide := r.runController
	if r.Decider != nil {
		decide = func(ctx context.Context) error { return r.Decider.Lead(ctx, r.serve) }
	} else if r.shadow {
		r.log.Info("shadow mode: no pod is changed; new pods are judged in all namespaces but kube-*, or only in those with this label once any has it",
			"label", names.OptIn+"="+names.Enabled)
	}
	for hasLost := false; ; {
		err := decide(ctx)
		r.Server.AcceptDataLoss = false
		switch {
		case errors.Is(err, context.Canceled):
			return nil
		case errors.Is(err, errOutgrown):
			r.log.Info("reading the cluster afresh", "why", err)
		case errors.Is(err, ledger.ErrLost) && !hasLost && ctx.Err() == nil:
			// The cluster knows what runs, so no node is sold twice. To stop would strand the gated pods.
			r.log.Error("the ledger has lost data; going on with what is left, and deciding gated pods afresh", "error", err)
			r.Server.AcceptDataLoss, hasLost = true, true
		default:
			return err
		}
	}
}
