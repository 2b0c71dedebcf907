// Package scheduler is a request's life, written once: it arrives, waits, starts or is rejected, changes, and ends or is evicted.
//
// A Scheduler takes commands and gives out events. Every driver uses it: the simulator, the backtest, training, plan,
// the service and its counterfactual. Tallies, the learner, the decision log and the ledger only consume its events.
// After each command it starts and drops the waiting requests whose time has come, so a driver has one duty:
// to call Advance at WakeAt. At one instant that comes first, then ends, and then arrivals.
//
// Time is an input, and a scheduler is never told a lifetime in advance.
package scheduler

import (
	"cmp"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/evict"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/share"
	"github.com/usher/usher/internal/admission/core/terms"
)

// Config says what a Scheduler starts with.
type Config struct {
	Cluster *cluster.Spec
	Policy  policy.Policy
	// Terms, which may be nil, counts each verdict, and holds the policy to the terms as far as Enforcement says.
	Terms       *terms.Keeper
	Enforcement terms.Enforcement
	// Discipline serves those who wait. If it is nil, a queue for queue.Revenue opens when the first must wait;
	// until then nothing is spent on one.
	Discipline queue.Discipline
	// Predictor, if set, predicts lifetimes and corrects the declared ones. It learns from what runs here only if the
	// lifetimes are real: a simulation merges some, and the counterfactual guesses some. A discipline that needs one gets its own.
	Predictor     *lifetime.Predictor
	RealLifetimes bool
	// Follows is true where another scheduler runs what is started here. SeatsIgnored adds that it picks its own nodes.
	Follows, SeatsIgnored bool
	// NodesMayJoin lets a request wait that is too large for the present nodes.
	NodesMayJoin bool
	// Listener may be nil.
	Listener Listener
}

// Scheduler is a cluster, what runs on it and waits for it, and the policy that admits to it.
// It is not safe for concurrent use.
type Scheduler struct {
	config  Config
	state   policy.State
	policy  policy.Policy
	placer  policy.Placer  // the policy, where it is one
	watcher policy.Watcher // likewise
	terms   *terms.Keeper  // nil unless there are any
	queue   *queue.Queue   // nil until it is needed
	site    *cluster.Site  // nil where there are no rules
	shares  *share.Book    // nil where no rule needs it

	method   place.Method // the policy's
	decision decision     // the latest
	event    Event        // the latest

	// protectedUntil is when a min_run_time that has kept a request from evicting first runs out, or Forever.
	protectedUntil cluster.Millis
	otherVictims   []*cluster.Request // scratch

	pauses  int
	changed bool // since the queue was last served
	wakeAt  cluster.Millis
}

// New returns a scheduler for an empty cluster.
func New(c Config) *Scheduler {
	if c.Predictor == nil && c.Discipline != nil && c.Discipline.Rules().Predicts {
		c.Predictor, c.RealLifetimes = &lifetime.Predictor{}, true
	}
	s := &Scheduler{config: c, wakeAt: cluster.Forever, protectedUntil: cluster.Forever}
	s.state = policy.State{Fleet: place.New(c.Cluster, c.Policy.Needs().Placement), LastNode: place.None, Predictor: c.Predictor}
	if c.Follows {
		s.state.Fleet.TolerateOverfull()
	}
	s.state.Evictables, s.event.scheduler = evict.NewIndex(s.state.Fleet), s
	if c.Terms != nil && c.Terms.Terms().Bind() {
		s.terms, s.state.EvictionTerms = c.Terms, &c.Terms.Terms().Eviction
	}
	s.adoptSite(-cluster.Forever, c.Cluster.Site)
	s.SetPolicy(-cluster.Forever, c.Policy, c.Enforcement)
	return s
}

func (s *Scheduler) openQueue() {
	c := &s.config
	s.queue = queue.New(queue.Config{
		Fleet: s.state.Fleet, Discipline: cmp.Or(c.Discipline, queue.Revenue), Judge: judge{s}, Predictor: c.Predictor,
		Follows: c.Follows, SeatsIgnored: c.SeatsIgnored,
	})
	s.queue.Headroom = s.state.Headroom
	s.queue.SetSite(s.site, s.shares)
}

// Fleet returns the nodes and what runs on them, to read.
func (s *Scheduler) Fleet() *place.Fleet { return s.state.Fleet }

// Queue returns those who wait: to read, and after a restart to Restore and to teach. It is nil until it is needed.
func (s *Scheduler) Queue() *queue.Queue { return s.queue }

// Predictor returns what predicts lifetimes here, which may be nil.
func (s *Scheduler) Predictor() *lifetime.Predictor { return s.config.Predictor }

// Waiting returns the length of the queue.
func (s *Scheduler) Waiting() int {
	if s.queue == nil {
		return 0
	}
	return s.queue.Len()
}

// SetPolicy puts a fresh policy in charge of the decisions from now on.
func (s *Scheduler) SetPolicy(now cluster.Millis, p policy.Policy, enforcement terms.Enforcement) {
	needs, fleet := p.Needs(), s.state.Fleet
	fleet.SetRule(needs.Placement)
	fleet.Watch(needs.Gauges)
	if s.queue != nil {
		s.queue.SetOrder(needs.Order)
	}
	s.policy, s.method = p, place.Method{}
	s.placer, _ = p.(policy.Placer)
	s.watcher, _ = p.(policy.Watcher)
	if s.placer != nil {
		s.method.Pick = s.pickByPolicy
	}
	if s.watcher != nil {
		for _, a := range fleet.Allocations() {
			s.watcher.Started(&s.state, a.Request, a.Seats, a.Start)
		}
	}
	if s.terms != nil {
		s.terms.Enforce(enforcement)
	}
	s.updateHeadroom()
	s.settle(now)
}

// AddNode adds an empty node to the pool that is like that one, which is added first if there is none.
func (s *Scheduler) AddNode(now cluster.Millis, name string, pool *cluster.Pool, open bool) place.NodeID {
	fleet := s.state.Fleet
	index := fleet.Spec().IndexOf(pool)
	if index < 0 {
		index = fleet.AddPool(*pool)
	}
	id := fleet.AddNode(index, name)
	s.SetOpen(now, id, open)
	return id
}

// SetOpen lets a node take new requests, or stops it. What runs there keeps running.
func (s *Scheduler) SetOpen(now cluster.Millis, id place.NodeID, open bool) {
	s.state.Fleet.SetOpen(id, open)
	s.updateHeadroom()
	s.settle(now)
}

func (s *Scheduler) updateHeadroom() {
	if s.terms != nil {
		s.state.Headroom = s.terms.Headroom(s.state.Fleet)
	}
	if s.queue != nil {
		s.queue.Headroom = s.state.Headroom
	}
}

// LastNode returns the node that took the latest copy, from which round robin goes on.
func (s *Scheduler) LastNode() place.NodeID { return s.state.LastNode }

// SetLastNode restores what LastNode returned before a restart.
func (s *Scheduler) SetLastNode(id place.NodeID) { s.state.LastNode = id }
