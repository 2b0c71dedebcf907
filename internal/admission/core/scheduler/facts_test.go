package scheduler_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/formats/config"
)

// A site is a scheduler under admit-all, with the allocation of each ticket that has started.
type site struct {
	*scheduler.Scheduler
	t       *testing.T
	now     cluster.Millis
	tickets int64
	started map[int64]place.AllocationID
}

func newSite(t *testing.T, yaml string, discipline queue.Discipline) *site {
	t.Helper()
	scenario, err := config.Parse("cluster.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	s := &site{t: t, started: map[int64]place.AllocationID{}}
	s.Scheduler = scheduler.New(scheduler.Config{
		Cluster: scenario.Cluster, Policy: policy.AdmitAll{}, Terms: terms.New(scenario, terms.Dated), Discipline: discipline, Listener: s,
	})
	return s
}

func (s *site) Notify(e *scheduler.Event) {
	if e.Kind == scheduler.Started {
		s.started[e.Ticket] = e.Allocation
	}
}

func vmOf(amounts ...cluster.Amount) *cluster.Request {
	r := &cluster.Request{Type: &cluster.Name{Text: "vm"}, Count: 1, PricePerHour: 1}
	for _, amount := range amounts {
		r.Demand = append(r.Demand, amount*cluster.Unit)
	}
	return r
}

func inGroup(r *cluster.Request, group, spread string) *cluster.Request {
	r.SpreadGroup, r.Spread = &cluster.Name{Text: group}, spread
	return r
}

func (s *site) nodesOf(ticket int64) string {
	id, runs := s.started[ticket]
	if !runs {
		return ""
	}
	var names []string
	for _, seat := range s.Fleet().Lookup(id).Seats {
		names = append(names, s.Fleet().Name(seat.Node))
	}
	return strings.Join(names, " ")
}

// submit checks where a request starts at once; "" is nowhere.
func (s *site) submit(r *cluster.Request, want string) int64 {
	s.t.Helper()
	s.tickets++
	s.Submit(s.now, r, s.tickets)
	s.wantOn(s.tickets, want)
	return s.tickets
}

func (s *site) wantOn(ticket int64, want string) {
	s.t.Helper()
	if got := s.nodesOf(ticket); got != want {
		s.t.Fatalf("request %d is on %q, want %q", ticket, got, want)
	}
}

func (s *site) record(r *cluster.Request, nodes ...place.NodeID) int64 {
	s.tickets++
	s.Record(s.now, r, s.tickets, s.Fleet().SeatsOn(r, nodes))
	return s.tickets
}

func (s *site) end(ticket int64) {
	id := s.started[ticket]
	delete(s.started, ticket)
	s.End(s.now, id)
}

const twoRacks = `nodes:
  - {names: [a1, a2], capacity: {cpu: 8}, labels: {rack: a}}
  - {names: [b1, b2], capacity: {cpu: 8}, labels: {rack: b}}
`

func TestAnOverfullNodeTakesNothingOfAnyResource(t *testing.T) {
	s := newSite(t, "nodes: [{names: [a], capacity: {cpu: 8, memory: 8}}]", nil)
	first := s.record(vmOf(6, 1), 0)
	second := s.record(vmOf(6, 1), 0)
	s.submit(vmOf(0, 1), "")
	if whyNot := s.Resize(0, s.started[first], vmOf(5, 1)); whyNot != "" || !s.Fleet().Overfull(0) {
		t.Fatalf("shrinking gave %q, and overfull is %v", whyNot, s.Fleet().Overfull(0))
	}
	s.end(second)
	s.submit(vmOf(3, 1), "a")
}

func TestFactsTakeDevicesWhileThereAreAny(t *testing.T) {
	s := newSite(t, "nodes: [{names: [a, b], capacity: {gpu: 2}, devices: [gpu]}]", nil)
	three := vmOf(1)
	three.Count = 3
	id := s.started[s.record(three, 0, 0, 0)]
	if got, want := s.Fleet().Lookup(id).Seats, []place.Seat{{Devices: 1}, {Devices: 2}, {}}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	s.Relocate(0, id, three, []place.NodeID{1, 0, 0})
	if got := s.Fleet().Lookup(id).Seats; got[0] != (place.Seat{Node: 1, Devices: 1}) || got[1].Devices != 2 || s.Fleet().Overfull(0) {
		t.Fatalf("after the move the seats are %v", got)
	}
}

func TestOvercommitSellsMoreButNoLargerThanTheHost(t *testing.T) {
	s := newSite(t, `nodes:
  - {names: [small], capacity: {cpu: 8}, overcommit: {cpu: 4}}
  - {names: [large], capacity: {cpu: 16}}`, nil)
	s.submit(vmOf(8), "small")
	s.submit(vmOf(9), "large")
	s.submit(vmOf(9), "")
	if verdict := s.Try(0, vmOf(17)).Verdict; verdict != cluster.TooLarge {
		t.Errorf("17 cpu are %v, want too large", verdict)
	}
	if copies := s.Fleet().CopiesThatFit(vmOf(8), 100); copies != 3 {
		t.Errorf("%d more of 8 cpu fit, want 3", copies)
	}
}

func TestASpreadGroupKeepsRequestsApart(t *testing.T) {
	s := newSite(t, twoRacks, nil)
	first := s.submit(inGroup(vmOf(1), "db", "rack"), "a1")
	s.submit(inGroup(vmOf(1), "db", ""), "b1") // the first asked for a rack of its own
	s.submit(inGroup(vmOf(1), "db", "rack"), "")
	s.submit(inGroup(vmOf(1), "web", ""), "a1")
	s.submit(inGroup(vmOf(1), "web", ""), "b1")
	s.submit(inGroup(vmOf(1), "web", ""), "a2")
	s.end(first)
	s.submit(inGroup(vmOf(1), "db", "rack"), "a1")
}

func TestAReservationWaitsForItsGroupAndKeepsItOut(t *testing.T) {
	s := newSite(t, twoRacks, queue.EASY)
	lasting := func(r *cluster.Request, span cluster.Millis) *cluster.Request {
		r.DeclaredLifetime, r.Patience = span, cluster.Forever
		return r
	}
	blocker := s.record(lasting(vmOf(4), cluster.Hour), 0)
	s.record(lasting(vmOf(4), 9*cluster.Hour), 1)
	member := s.record(lasting(inGroup(vmOf(1), "db", "rack"), 5*cluster.Hour), 2)
	holder := s.submit(lasting(inGroup(vmOf(8), "db", "rack"), 9*cluster.Hour), "")
	// It would fit on a2, which is not reserved, but would then shut the holder out of the rack.
	late := s.submit(lasting(inGroup(vmOf(1), "db", "rack"), 9*cluster.Hour), "")
	s.now = cluster.Hour
	s.end(blocker)
	s.wantOn(holder, "a1")
	s.now = 5 * cluster.Hour
	s.end(member)
	s.wantOn(late, "b1")
}

func TestEvacuationMovesOnlyWhatRanThereAndKeepsItsSpread(t *testing.T) {
	s := newSite(t, twoRacks, nil)
	pair := vmOf(1)
	pair.Count, pair.Spread = 2, "rack"
	spread, grouped := s.record(pair, 0, 2), s.record(inGroup(vmOf(1), "db", "rack"), 0)
	s.record(inGroup(vmOf(5), "db", "rack"), 3)
	s.SetOpen(0, 0, false)
	s.Evacuate(0, 0)
	s.wantOn(spread, "a2 b1")
	s.wantOn(grouped, "a2")
}

func TestWhatIsStrandedKeepsItsClaimOnTheHeadroom(t *testing.T) {
	s := newSite(t, "nodes: [{names: [a, b, c], capacity: {cpu: 8}}]\nheadroom_nodes: 1", nil)
	large := s.record(vmOf(6), 0)
	other := s.record(vmOf(5), 1)
	s.record(vmOf(5), 2)
	s.SetOpen(0, 0, false)
	s.SetDead(0, true)
	s.Evacuate(0, 0)
	s.wantOn(large, "a")
	s.end(other)
	s.submit(vmOf(6), "")
	s.Evacuate(0, 0)
	s.wantOn(large, "b")
	s.submit(vmOf(3), "c")
}

func TestNoMembersOfAGroupEverShareADomain(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		s := newSite(t, twoRacks, rapid.SampledFrom([]queue.Discipline{queue.EASY, queue.Revenue}).Draw(rt, "discipline"))
		for range 40 {
			s.now += cluster.Minute
			if running := slices.Sorted(maps.Keys(s.started)); len(running) > 0 && rapid.IntRange(0, 2).Draw(rt, "step") == 0 {
				s.end(rapid.SampledFrom(running).Draw(rt, "ends"))
			} else {
				r := inGroup(vmOf(cluster.Amount(rapid.IntRange(1, 8).Draw(rt, "cpu"))),
					rapid.SampledFrom([]string{"x", "y"}).Draw(rt, "group"), rapid.SampledFrom([]string{"", "rack"}).Draw(rt, "spread"))
				r.Count, r.Patience = rapid.IntRange(1, 2).Draw(rt, "count"), cluster.Forever
				r.DeclaredLifetime = cluster.Millis(rapid.IntRange(0, 30).Draw(rt, "minutes")) * cluster.Minute
				s.tickets++
				s.Submit(s.now, r, s.tickets)
			}
			s.checkApart(rt)
		}
		for len(s.started) > 0 {
			s.end(slices.Min(slices.Collect(maps.Keys(s.started))))
			s.checkApart(rt)
		}
		if s.Waiting() > 0 {
			rt.Fatalf("%d wait on an empty cluster", s.Waiting())
		}
	})
}

func (s *site) checkApart(t *rapid.T) {
	type member struct{ group, node, spread string }
	var seen []member
	for _, a := range s.Fleet().Allocations() {
		for _, seat := range a.Seats {
			m := member{a.Request.SpreadGroup.Text, s.Fleet().Name(seat.Node), a.Request.Spread}
			for _, other := range seen {
				byRack := m.spread == "rack" || other.spread == "rack"
				if m.group == other.group && (m.node == other.node || byRack && m.node[0] == other.node[0]) {
					t.Fatalf("%v runs beside %v", m, other)
				}
			}
			seen = append(seen, m)
		}
	}
}

func TestWhatRanOnADeadNodeEvictsWhereItMust(t *testing.T) {
	s := newSite(t, "nodes: [{names: [a, b, c], capacity: {cpu: 8}}]", nil)
	spot := func(cores cluster.Amount, copies int) *cluster.Request {
		r := vmOf(cores)
		r.Evictable, r.Count = true, copies
		return r
	}
	s.record(spot(3, 2), 0, 1)
	small, regular := s.record(spot(1, 1), 0), s.record(vmOf(4), 0)
	s.record(vmOf(4), 1)
	s.record(vmOf(7), 2)
	s.SetOpen(0, 0, false)
	s.Evacuate(0, 0)
	s.wantOn(regular, "b")
	s.wantOn(small, "c")
	if used := s.Fleet().Used(0)[0]; used != 0 || s.Fleet().Overfull(1) {
		t.Fatalf("the dead node still has %s cpu, or its successor is overfull", used)
	}
}

func TestShrinkingOnAnOverfullNodeKeepsItsDevices(t *testing.T) {
	s := newSite(t, "nodes: [{names: [a], capacity: {gpu: 2}, devices: [gpu]}]", nil)
	id := s.started[s.submit(vmOf(2), "a")]
	s.record(vmOf(2), 0)
	if whyNot := s.Resize(0, id, vmOf(1)); whyNot != "" || s.Fleet().Lookup(id).Seats[0].Devices != 1 {
		t.Fatalf("shrinking gave %q and %v", whyNot, s.Fleet().Lookup(id).Seats)
	}
}
