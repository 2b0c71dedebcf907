package dispatcher

import (
	"testing"
	"time"

	"github.com/usher/usher/internal/seating/balance"
)

func TestRunsOfOneCommandTakeACoreInTurn(t *testing.T) {
	h := &helper{balancer: balance.New(1), began: time.Now(), changed: make(chan struct{}), lines: map[lineKey][]*search{}}
	hosts := []*link{{name: "only"}}
	arrive := func(command string) *search {
		s := &search{helper: h}
		s.Need.Command = command
		return s
	}
	start := func(s *search) balance.ID {
		defer s.leaveLine()
		return h.balancer.Choose(h.nowSec(), s.job(), namesOf(hosts)).ID
	}
	finish := func(id balance.ID) {
		h.balancer.Finished(h.nowSec(), id, balance.Outcome{Seconds: 1000, CPUSeconds: 1000})
	}
	h.balancer.Report(0, "only", balance.Report{Cores: 1})
	for range 3 {
		finish(start(arrive("compile")))
	}

	running, first, second, other := start(arrive("compile")), arrive("compile"), arrive("compile"), arrive("new")
	if !first.waitsForCore(hosts) || !second.waitsForCore(hosts) || other.waitsForCore(hosts) {
		t.Fatal("while the core is taken, the known command should wait and the new one not")
	}
	other.leaveLine()
	finish(running)
	if !second.waitsForCore(hosts) || first.waitsForCore(hosts) {
		t.Fatal("the free core should go to the first in line alone")
	}
	first.leaveLine() // as when its client gives up
	if second.waitsForCore(hosts) {
		t.Fatal("the second should move up")
	}
	if start(second); len(h.lines) != 0 {
		t.Errorf("lines are left over: %v", h.lines)
	}
}
