// Package plan decides, for one cohort of Kueue's queues, which waiting workloads to let go, which to hold and how to
// boost them. It models Kueue's quotas, and knows nothing of Kubernetes. Time is an input.
//
// Kueue has the last word, so the model errs towards "it fits": that lets a workload go early, where the opposite
// error would hold one for nothing.
package plan

import "math"

// A Key names one quota.
type Key struct{ Flavor, Resource string }

// Quota is in Kueue's own whole units: thousandths of a core, bytes or devices. Those are exact in a float64,
// which unlike an integer takes the huge quotas by which operators say "no limit". A limit that is not set is +Inf.
type Quota struct{ Nominal, BorrowingLimit, LendingLimit float64 }

// A Node is a ClusterQueue or a Cohort.
type Node struct {
	Name   string
	Parent *Node
	Quotas map[Key]Quota

	offset int // of its first slot in a usage
	// By slot: all that it and those below it have, the part of that which it does not lend, and what it may borrow.
	subtree, kept, mayBorrow []float64
}

// A Queue is a ClusterQueue.
type Queue struct {
	Node
	Strict bool // StrictFIFO
	// AvoidsBorrowing tries all flavors within its own quota before it borrows any.
	AvoidsBorrowing bool
	Preemption      Preemption
}

// A Cohort is a tree of quotas. A ClusterQueue that is in no cohort is one by itself.
type Cohort struct {
	Root   *Node
	Queues []*Queue
	// FairSharing is true where Kueue orders by past or present use, which a gate would override.
	FairSharing bool

	slots map[Key]int
	size  int
}

// NewCohort works out what each node may use. The queues must have one root.
// The others are the Cohort objects of the tree, which may have quota and no queue below them.
func NewCohort(queues []*Queue, others ...*Node) *Cohort {
	c := &Cohort{Queues: queues, slots: map[Key]int{}}
	children, seen := map[*Node][]*Node{}, map[*Node]bool{}
	for _, q := range queues {
		others = append(others, &q.Node)
	}
	for _, n := range others {
		for ; n != nil && !seen[n]; n = n.Parent {
			seen[n], children[n.Parent] = true, append(children[n.Parent], n)
			for key := range n.Quotas {
				if _, known := c.slots[key]; !known {
					c.slots[key] = len(c.slots)
				}
			}
		}
	}
	c.Root = children[nil][0]
	c.sumUp(c.Root, children)
	return c
}

func (c *Cohort) sumUp(n *Node, children map[*Node][]*Node) {
	slots := len(c.slots)
	n.offset, c.size = c.size, c.size+slots
	n.subtree, n.kept, n.mayBorrow = make([]float64, slots), make([]float64, slots), make([]float64, slots)
	for _, child := range children[n] {
		c.sumUp(child, children)
		for s := range slots {
			n.subtree[s] += child.subtree[s] - child.kept[s]
		}
	}
	for key, s := range c.slots {
		quota, has := n.Quotas[key]
		if !has {
			quota = Quota{BorrowingLimit: math.Inf(1), LendingLimit: math.Inf(1)}
		}
		n.subtree[s] += quota.Nominal
		n.kept[s], n.mayBorrow[s] = max(0, n.subtree[s]-quota.LendingLimit), quota.BorrowingLimit
	}
}

// A Use is an amount of one quota.
type Use struct {
	slot   int
	amount float64
}

// Use returns so much of that quota, and false if the cohort has none such.
func (c *Cohort) Use(key Key, amount float64) (Use, bool) {
	slot, has := c.slots[key]
	return Use{slot, amount}, has
}

// A Need is what one pod set asks of one resource group: for each flavor that it may get, in Kueue's order, the uses.
type Need [][]Use

// usage has what each node uses of each quota. A cohort counts only what its children use beyond what they keep.
type usage []float64

func (c *Cohort) usageOf(running []*Workload, counts func(*Workload) bool) usage {
	u := make(usage, c.size)
	for _, w := range running {
		if counts == nil || counts(w) {
			u.add(w.Queue, w.Uses, 1)
		}
	}
	return u
}

// add takes a sign of 1, or of -1 to take the uses away.
func (u usage) add(q *Queue, uses []Use, sign float64) {
	for _, use := range uses {
		change := sign * use.amount
		for n := &q.Node; n != nil && change != 0; n = n.Parent {
			used, kept := &u[n.offset+use.slot], n.kept[use.slot]
			before := max(0, *used-kept)
			*used += change
			change = max(0, *used-kept) - before
		}
	}
}

// available follows the function of that name in Kueue's pkg/cache/scheduler.
func (u usage) available(n *Node, slot int) float64 {
	used, kept := u[n.offset+slot], n.kept[slot]
	if n.Parent == nil {
		return n.subtree[slot] - used
	}
	withinLimit := n.subtree[slot] - kept - max(0, used-kept) + n.mayBorrow[slot]
	return max(0, kept-used) + min(withinLimit, u.available(n.Parent, slot))
}

// borrows reports whether a queue would be above its own quota in any of those uses, were they added so many times.
func (u usage) borrows(q *Queue, uses []Use, times float64) bool {
	for _, use := range uses {
		if u[q.offset+use.slot]+times*use.amount > q.subtree[use.slot] {
			return true
		}
	}
	return false
}

// flavorFor returns the uses by which Kueue would meet a need, or nil.
func (u usage) flavorFor(q *Queue, need Need) (chosen []Use) {
flavors:
	for _, uses := range need {
		for _, use := range uses {
			if use.amount > u.available(&q.Node, use.slot) {
				continue flavors
			}
		}
		if !q.AvoidsBorrowing || !u.borrows(q, uses, 1) {
			return uses
		}
		if chosen == nil {
			chosen = uses
		}
	}
	return chosen
}

// take adds what w needs and returns it, or changes nothing if w does not fit. The uses must not be changed.
func (u usage) take(w *Workload) (uses []Use, fits bool) {
	for _, need := range w.Needs {
		chosen := u.flavorFor(w.Queue, need)
		if chosen == nil {
			u.add(w.Queue, uses, -1)
			return nil, false
		}
		u.add(w.Queue, chosen, 1)
		if uses == nil {
			uses = chosen[:len(chosen):len(chosen)]
		} else {
			uses = append(uses, chosen...)
		}
	}
	return uses, true
}

func (u usage) fits(w *Workload) bool {
	uses, fits := u.take(w)
	u.add(w.Queue, uses, -1)
	return fits
}

// Share returns the largest part of any of the cohort's quotas that w asks for, by its first flavors. It is above 0.
func (c *Cohort) Share(w *Workload) float64 {
	largest := 1e-9
	for _, need := range w.Needs {
		for _, uses := range need[:min(1, len(need))] {
			for _, use := range uses {
				largest = max(largest, use.amount/max(c.Root.subtree[use.slot], w.Queue.subtree[use.slot], 1))
			}
		}
	}
	return largest
}
