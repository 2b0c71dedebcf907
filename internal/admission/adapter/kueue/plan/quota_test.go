package plan

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
)

func TestWhatAQueueMayUse(t *testing.T) {
	root := &Node{Quotas: quota(1, noLimit, noLimit)}
	team := &Node{Parent: root, Quotas: quota(0, 4, noLimit)}
	limited := &Queue{Node: Node{Parent: team, Quotas: quota(2, 1, noLimit)}}
	free := &Queue{Node: Node{Parent: team, Quotas: quota(2, noLimit, noLimit)}}
	lender := &Queue{Node: Node{Parent: root, Quotas: quota(10, noLimit, 6)}}
	c := NewCohort([]*Queue{limited, free, lender})
	u := make(usage, c.size)
	expect := func(when string, want ...float64) {
		t.Helper()
		for i, q := range c.Queues {
			if got := u.available(&q.Node, 0); got != want[i] {
				t.Errorf("%s, queue %d may use %v, want %v", when, i, got, want[i])
			}
		}
	}
	expect("at first", 3, 8, 15)
	u.add(free, []Use{{0, 8}}, 1)
	expect("once the team has borrowed all that it may", 0, 0, 7)
	u.add(lender, []Use{{0, 7}}, 1)
	u.add(free, []Use{{0, 8}}, -1)
	expect("once the lender uses 3 of the 6 that it lends", 3, 8, 8)
	u.add(lender, []Use{{0, 7}}, -1)
	expect("at last", 3, 8, 15)
}

func TestFlavorsAreTriedInOrder(t *testing.T) {
	old, recent, root := Key{"old", "gpu"}, Key{"recent", "gpu"}, &Node{}
	queueOf := func(oldGPUs, recentGPUs float64) *Queue {
		return &Queue{Node: Node{Parent: root, Quotas: map[Key]Quota{old: {oldGPUs, noLimit, noLimit}, recent: {recentGPUs, noLimit, noLimit}}}}
	}
	r := rigOf(t, queueOf(0, 2), queueOf(2, 0))
	onOld, _ := r.Use(old, 2)
	onRecent, _ := r.Use(recent, 2)
	w := r.submit("w", 0, 0, cluster.Hour)
	w.Needs = []Need{{{onOld}, {onRecent}}}
	for avoidsBorrowing, want := range map[bool]Use{false: onOld, true: onRecent} {
		w.Queue.AvoidsBorrowing = avoidsBorrowing
		if r.Decide(); w.Uses[0] != want {
			t.Errorf("avoiding to borrow: %v, it gets %v", avoidsBorrowing, w.Uses)
		}
	}
	for sets, want := range map[int]bool{2: false, 3: true} {
		w.Needs = []Need{w.Needs[0], w.Needs[0], w.Needs[0]}[:sets]
		if r.IsTooLarge(w) != want {
			t.Errorf("with %d pod sets, too large should be %v", sets, want)
		}
	}
}
