package kube

import (
	"math"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// A census says how many pods of a kind would fit, if some of the pods that are placed were gone. It serves one review.
type census struct {
	classes  *classes
	placed   []*member
	services map[*member]bool // those of placed that may never end
	lowest   int32            // the priority of any that could be preempted

	rooms  map[staying]map[string]cluster.Vector // by node
	counts map[countKey]int

	// Of the pods that were let through and have no node yet:
	unplaced     map[podKind]int
	stuck        map[podKind]bool // one has waited for longer than an autoscaler takes
	replacements map[lineage]int
	inFlight     map[string]bool // by namespace
	// revisions counts the placed pods of each revision.
	revisions map[lineage]map[string]int
	// freesQuota has the namespaces with a pod that is terminating, or is of a Job that was not admitted whole.
	freesQuota map[string]bool
}

// A podKind is the pods that kube-scheduler treats alike, as far as usher knows.
type podKind struct {
	shape, constraint string
	priority          int32
}

func kindOf(m *member) podKind { return podKind{m.shape.key, m.wish.constraint.text, m.priority} }

// staying says which pods keep their room. Those that belong to a node, such as a DaemonSet's, always do.
type staying struct {
	fromPriority int64
	services     bool // those that may never end
	closedNodes  bool // count these too
}

var (
	allStay      = staying{fromPriority: math.MinInt64}
	noneStay     = staying{fromPriority: math.MaxInt64, closedNodes: true}
	servicesStay = staying{fromPriority: math.MaxInt64, services: true, closedNodes: true}
)

type countKey struct {
	podKind
	staying
	most int
}

func (ctl *controller) takeCensus() *census {
	s := &census{
		services: map[*member]bool{}, classes: ctl.classes, lowest: math.MaxInt32, rooms: map[staying]map[string]cluster.Vector{}, counts: map[countKey]int{},
		unplaced: map[podKind]int{}, stuck: map[podKind]bool{}, replacements: map[lineage]int{},
		inFlight: map[string]bool{}, revisions: map[lineage]map[string]int{}, freesQuota: map[string]bool{},
	}
	for _, m := range ctl.members {
		if !m.finished && (m.terminating || ctl.jobs[m.owner] != nil && m.claim.members[0].job == nil) {
			s.freesQuota[m.Namespace] = true
		}
		switch {
		case m.finished:
		case m.job != nil:
			if !m.passedAt.IsZero() && m.podsToCome() > 0 {
				s.unplaced[kindOf(m)] += m.podsToCome()
				s.inFlight[m.Namespace] = true
			}
		case m.place() != "":
			s.addPlaced(m)
			if ctl.mayNeverEnd(m) {
				s.services[m] = true
			}
		case !m.passedAt.IsZero() && !m.terminating:
			s.replacements[m.lineage]++
			s.stuck[kindOf(m)] = s.stuck[kindOf(m)] || time.Since(m.passedAt) > provisionTime
			if !m.lapsed {
				s.unplaced[kindOf(m)]++
				s.inFlight[m.Namespace] = true
			}
		}
	}
	return s
}

// mayNeverEnd holds for a pod of a Deployment or StatefulSet, and for any other that has run for long with no Job and
// no declared lifetime to end it.
func (ctl *controller) mayNeverEnd(m *member) bool {
	return m.revision != "" || ctl.jobs[m.owner] == nil && !m.declaresEnd && m.node != "" && time.Since(m.boundAt) > serviceWait
}

func (s *census) addPlaced(m *member) {
	s.placed = append(s.placed, m)
	if !m.ofNode {
		s.lowest = min(s.lowest, m.priority)
	}
	if m.lineage == (lineage{}) {
		return
	}
	if s.revisions[m.lineage] == nil {
		s.revisions[m.lineage] = map[string]int{}
	}
	s.revisions[m.lineage][m.revision]++
}

func (s *census) vector(amounts ledger.Amounts) cluster.Vector {
	v := make(cluster.Vector, len(s.classes.resources.names))
	for j, name := range s.classes.resources.names {
		v[j] = amounts[name]
	}
	return v
}

func (s *census) room(stay staying) map[string]cluster.Vector {
	if room := s.rooms[stay]; room != nil {
		return room
	}
	room, demands := make(map[string]cluster.Vector, len(s.classes.nodes)), map[*shape]cluster.Vector{}
	for name, n := range s.classes.nodes {
		if n.open || stay.closedNodes {
			room[name] = s.vector(n.allocatable)
		}
	}
	for _, m := range s.placed {
		if !m.ofNode && int64(m.priority) < stay.fromPriority && (!stay.services || !s.services[m]) {
			continue
		}
		if demands[m.shape] == nil {
			demands[m.shape] = s.vector(m.shape.amounts)
		}
		free, demand := room[m.place()], demands[m.shape]
		for j := range free {
			free[j] -= demand[j]
		}
	}
	s.rooms[stay] = room
	return room
}

// count returns how many pods like m would fit, up to most.
func (s *census) count(m *member, stay staying, most int) int {
	key := countKey{kindOf(m), stay, most}
	count, known := s.counts[key]
	if known {
		return count
	}
	demand, selector := s.vector(m.shape.amounts), s.classes.selector(&m.wish.constraint)
	for name, free := range s.room(stay) {
		copies := most - count
		for j, amount := range demand {
			if amount > 0 {
				copies = min(copies, int(free[j]/amount))
			}
		}
		if copies > 0 && s.classes.accepts(selector, s.classes.classOf[name].pool.Labels) {
			count += copies
		}
		if count == most {
			break
		}
	}
	s.counts[key] = count
	return count
}

// couldPreempt reports whether all of a claim would fit if pods of a lower priority went, and that would gain room.
// Pods like its own that were let through before it have the first call on that room.
func (s *census) couldPreempt(c *claim) bool {
	gains := false
	for _, part := range c.parts() {
		m := part.members[0]
		if !m.wish.preempts || m.priority <= s.lowest {
			return false
		}
		after := s.count(m, staying{fromPriority: int64(m.priority)}, math.MaxInt32)
		if after-s.unplaced[kindOf(m)] < part.copies() {
			return false
		}
		gains = gains || after > s.count(m, allStay, math.MaxInt32)
	}
	return gains
}

// whyNoNode says why a pod fits no node.
func (s *census) whyNoNode(m *member) string {
	c, tainted := &m.wish.constraint, []string(nil)
	for _, n := range s.classes.nodes {
		if c.accepts(n.Name, n.Labels, n.taints) {
			return "it is too large for every node that it accepts"
		}
		for i := range n.taints {
			if c.accepts(n.Name, n.Labels, nil) && !c.accepts(n.Name, n.Labels, n.taints[i:i+1]) {
				tainted = append(tainted, n.taints[i].ToString())
			}
		}
	}
	switch {
	case len(tainted) > 0:
		return "it does not tolerate the taint " + slices.Min(tainted) + ", and fits no other node"
	case len(s.classes.nodes) == 0:
		return "the cluster has no node yet"
	default:
		return "no node meets its node selector, affinity and volumes"
	}
}
