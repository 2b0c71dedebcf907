package service

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// files is all that comes from the cluster file and the policy. A reload replaces it whole.
type files struct {
	options *Options
	catalog *catalog.Catalog
	digests Digests
}

func filesOf(options *Options) *files {
	names := catalog.Options{Scenario: options.Scenario, Patience: options.Patience}
	if options.Policy != nil {
		names.TrainedFor = options.Policy.Scenario.Types
	}
	if options.Mirror != nil {
		names.Accepts = options.Mirror.Accepts
	}
	return &files{options, catalog.New(names), digestsOf(options)}
}

// Digests identify what replicas must share.
type Digests struct{ Cluster, Policy string }

func (d Digests) String() string { return d.Cluster + " " + d.Policy }

func digestsOf(o *Options) Digests {
	if o.Mirror != nil { // which has the nodes, and elects its own leader
		return Digests{}
	}
	// Both cover what was read, so that a comment or another spelling of an amount makes no difference.
	cluster, policy := sha256.New(), sha256.New()
	encoder := json.NewEncoder(cluster)
	_ = errors.Join(encoder.Encode(o.Scenario.Cluster), encoder.Encode(o.Scenario.Types)) // they would fail alike on every replica
	for _, kind := range o.Scenario.Types {
		fmt.Fprintln(cluster, kind.Request.Selector.String())
	}
	fmt.Fprintln(cluster, o.Scenario.Terms)
	fmt.Fprintln(policy, o.Baseline, o.Placement, o.Discipline, o.Patience, o.Shadow, o.EvictionNotice)
	if o.Policy != nil {
		file, _ := o.Policy.Encode() // the service reports a policy that cannot be encoded
		policy.Write(file)
	}
	return Digests{fmt.Sprintf("%.8x", cluster.Sum(nil)), fmt.Sprintf("%.8x", policy.Sum(nil))}
}

// Digests returns those of the files that this replica runs.
func (s *Service) Digests() Digests { return s.files.Load().digests }

// Rereads reports whether the service has files to reload.
func (s *Service) Rereads() bool { return s.options.Reread != nil }

func (s *Service) reread() (*files, error) {
	options := s.options
	if err := options.Reread(&options); err != nil {
		return nil, err
	}
	return filesOf(&options), nil
}

// A reload is new files on their way to the loop.
type reload struct {
	*files
	changed bool
	done    chan error
}

// Reload reads the cluster file and the policy file again, and reports whether they have changed. Files that are bad,
// or that do not fit what runs, change nothing. Calls wait meanwhile, and none is refused.
// A replica that does not lead only checks them, and is then Unavailable. It takes them once the leader has,
// so that it never holds files that the leader has refused.
func (s *Service) Reload(ctx context.Context) (changed bool, err error) {
	next, err := s.reread()
	if err != nil {
		return false, err
	}
	r := &reload{files: next, done: make(chan error, 1)}
	select {
	case s.reloads <- r:
		err = <-r.done
	case <-s.stopped:
		err = errNotLeading
	case <-ctx.Done():
		err = ctx.Err()
	}
	return r.changed, err
}

// reload reads the ledger as a restart would, but keeps the lead, and keeps the leader that there is until the new one
// is whole. So every section of the files takes effect by the one path. It returns the leader to go on with.
func (s *Service) reload(ctx context.Context, writer *ledger.Leader, l *leader, r *reload) (*leader, error) {
	if r.digests == l.digests && reflect.DeepEqual(r.options.Scenario, l.options.Scenario) {
		r.done <- nil
		return l, nil
	}
	err := s.step(l, nil, func() {
		l.hours.Store()
		l.journal.Touch()
	})
	if err != nil {
		r.done <- errNotStored
		return l, err
	}
	next, err := s.recover(ctx, writer, l, r.files)
	if err != nil {
		next.end()
		if fault.IsInput(err) {
			r.done <- err
			return l, nil
		}
		r.done <- errNotStored
		return l, err
	}
	s.files.Store(next.files)
	l.end()
	r.changed = true
	r.done <- nil
	return next, nil
}

// checkNoNewOverfull refuses a reload that shrinks a node under what runs there. A start cannot tell that from facts.
func checkNoNewOverfull(before, after *leader) error {
	if before == nil {
		return nil
	}
	were := slices.Sorted(slices.Values(before.nodes.Overfull()))
	for _, name := range after.nodes.Overfull() {
		if _, was := slices.BinarySearch(were, name); !was {
			return misfit(fmt.Errorf("%s would no longer hold all that runs there", spelling.Quote(name)))
		}
	}
	return nil
}

// MatchLeader has a replica that does not lead take the files on its own disk, if they are those that the leader runs.
func (s *Service) MatchLeader(leader Digests) {
	if !s.swapping.TryLock() {
		return
	}
	defer s.swapping.Unlock()
	if !s.Leading() && time.Since(s.rereadAt) >= time.Second {
		s.rereadAt = time.Now()
		s.match(leader.String())
	}
}

// match needs swapping held. It does nothing for a ledger that names no files.
func (s *Service) match(digests string) {
	if !s.Rereads() || digests == "" || digests == s.Digests().String() {
		return
	}
	if next, err := s.reread(); err == nil && next.digests.String() == digests {
		s.files.Store(next)
		s.log.Info("reloaded the cluster file, as the leader has")
	}
}
