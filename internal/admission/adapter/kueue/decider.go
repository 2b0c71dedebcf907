// Package kueue works inside Kueue, which keeps its quotas, flavors and preemption. usher adds a learned order, room
// kept for large, brief or valuable workloads, and an estimate of when each waiting Workload will start.
//
// Informers keep the cluster in memory. One goroutine turns that, in cycles, into one request of the service for each
// Workload, has package plan decide with what the service has learned, and hands the writes to workers. It keeps
// nothing that the cluster does not show but its timers, so a new leader goes on where the last one stopped.
package kueue

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/usher/usher/internal/admission/adapter/kube"
	"github.com/usher/usher/internal/admission/core/cluster"
)

// DefaultMaxHold is long enough to drain a cohort of most batch jobs.
const DefaultMaxHold = cluster.Day

// A Decider is a kube.Decider for a cluster that runs Kueue.
type Decider struct {
	kube.Options
	maxHold cluster.Millis

	log      *slog.Logger
	api      dynamic.Interface
	caches   *caches
	features atomic.Pointer[features] // nil until Kueue has answered, and in shadow mode
}

// New returns the decider of a replica that has those options. It holds a workload that fits for maxHold at most.
func New(options kube.Options, maxHold cluster.Millis) *Decider {
	return &Decider{Options: options, maxHold: cmp.Or(maxHold, DefaultMaxHold), log: options.Server.Service.Logger}
}

// Connect is for kube.Decider.
func (d *Decider) Connect(ctx context.Context, connection *rest.Config) (err error) {
	if d.api, err = dynamic.NewForConfig(connection); err != nil {
		return err
	}
	if d.caches, err = watchAll(ctx, connection); err != nil {
		return err
	}
	if d.isShadow() {
		d.log.Info("shadow mode: usher follows Kueue's Workloads, and changes nothing")
	} else {
		go d.keepProbing(ctx)
	}
	return nil
}

func (d *Decider) isShadow() bool { return d.Server.Service.Shadow }

// now is on the service's clock, by which lifetimes are learned. What waits for Kueue or the API server uses real time.
func (d *Decider) now() cluster.Millis {
	if clock := d.Server.Service.Now; clock != nil {
		return clock()
	}
	return cluster.Millis(time.Now().UnixMilli())
}

// timeOf converts a time that an object gives to the service's clock.
func (d *Decider) timeOf(at time.Time) cluster.Millis {
	return d.now() - cluster.Millis(max(0, time.Since(at).Milliseconds()))
}
