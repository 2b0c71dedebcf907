package kube

import (
	"context"
	"crypto/rand"
	"os"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// A lease is the lock of the election. It notes when this replica has turned out to be a standby.
type lease struct {
	resourcelock.Interface
	heldByAnother atomic.Bool
}

// newLease gives the Lease a client of its own, so that no burst of writes can hold up its renewal.
func newLease(connection *rest.Config, namespace, name string) (*lease, error) {
	const renewDeadline = 10 * time.Second // the manager's
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	identity := resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, name, identity, connection, renewDeadline)
	return &lease{Interface: lock}, err
}

// Get is for resourcelock.Interface.
func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != "" && record.HolderIdentity != l.Identity() {
		l.heldByAnother.Store(true)
	}
	return record, raw, err
}
