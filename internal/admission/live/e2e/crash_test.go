package e2e

import (
	"flag"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"
)

var rounds = flag.Int("rounds", 5, "rounds of kill -9 on each database")

func TestKillLosesNothing(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		s, l, random := newSite(t, database, loadNodes, loadCPU), newLoad(t), rand.New(rand.NewPCG(1, 2))
		r := s.start()
		for round := 1; round <= *rounds; round++ {
			crashDatabase := s.postgres != nil && round%10 == 3
			l.during(r, func() {
				l.awaitMore(&l.answered, 50+random.IntN(400))
				if crashDatabase {
					s.postgres.Kill()
				}
				r.kill()
			})
			if crashDatabase {
				s.postgres.Restart()
			}
			if round%4 == 0 { // and again while it recovers
				starting := s.launch()
				time.Sleep(time.Duration(random.IntN(50)) * time.Millisecond)
				starting.kill()
			}
			r = s.start()
			l.audit(r)
		}
		byStatus := map[string]int{}
		for _, found := range l.compareListing(r, "") {
			byStatus[found.Status]++
		}
		if byStatus["released"] == 0 || byStatus["rejected"] == 0 {
			t.Errorf("the load never filled the cluster, or never freed room: %v", byStatus)
		}
		t.Logf("%d rounds: %d calls acknowledged; %d cut off, of which %d were stored; requests: %v",
			*rounds, l.answered.Load(), l.unanswered.Load()+l.unavailable.Load(), l.storedUnanswered.Load(), byStatus)
	})
}

func TestStopsGracefully(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		s, l := newSite(t, database, loadNodes, loadCPU), newLoad(t)
		r := s.start()
		l.during(r, func() {
			l.awaitMore(&l.answered, 200)
			r.signal(syscall.SIGTERM)
			if code := r.exitCode(); code != 0 {
				t.Errorf("it exited with %d", code)
			}
		})
		l.audit(s.start())
		if n := l.storedUnanswered.Load(); n > 0 {
			t.Errorf("%d calls were carried out but not answered", n)
		}
	})
}

func TestRefusesSecondProcessOnFolder(t *testing.T) {
	s, l := newSite(t, "sqlite", loadNodes, loadCPU), newLoad(t)
	first := s.start()
	l.during(first, func() {
		second := s.launch()
		if code := second.exitCode(); code != 2 || !strings.Contains(second.said(), "in use by another usher") {
			t.Errorf("the second exited with %d", code)
		}
		l.awaitMore(&l.answered, 50)
	})
	l.audit(first)
	if n := l.unavailable.Load() + l.unanswered.Load(); n > 0 {
		t.Errorf("the first failed %d calls", n)
	}
}
