package ledger

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/testrun"
)

// Few names, so that keys recur, and awkward ones. Those inside JSON have to be valid UTF-8.
var (
	validNames = []string{"a", "A", "a%", "ab", `"a"`, `a\`, "nul\x00", "é<&>", "?", "'; --", "007", `{"node":"a"`}
	validName  = rapid.SampledFrom(validNames)
	anyName    = rapid.SampledFrom(append([]string{"\xff"}, validNames...))
	anyText    = rapid.OneOf(rapid.Just(""), anyName, rapid.String())
	anyFloat   = rapid.Float64Range(-1e300, 1e300)
	anyAmounts = rapid.MapOfN(validName, rapid.Map(rapid.Int64Range(0, int64(cluster.MaxAmount)),
		func(a int64) cluster.Amount { return cluster.Amount(a) }), 0, 3)
	anySeats = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Seat {
		return Seat{validName.Draw(t, "node"), rapid.Uint64().Draw(t, "devices")}
	}), 0, 3)
	anyStatus = rapid.SampledFrom([]Status{Waiting, Admitted, Rejected, Released})
)

func drawTime(t *rapid.T) cluster.Millis {
	return cluster.Millis(rapid.IntRange(1, 20).Draw(t, "time"))
}

func drawInt(t *rapid.T) int64 { return rapid.Int64().Draw(t, "number") }

func drawRequest(t *rapid.T, position int64) *Request {
	return drawChange(t, Request{Position: position, ID: anyName.Draw(t, "id"), Digest: drawInt(t), Type: anyName.Draw(t, "type"),
		Customer: anyText.Draw(t, "customer"), Selector: anyText.Draw(t, "selector"), Spread: anyText.Draw(t, "spread"),
		SpreadGroup: anyText.Draw(t, "group"), User: anyText.Draw(t, "user"), JobName: anyText.Draw(t, "job name"),
		Evictable: rapid.Bool().Draw(t, "evictable"), PriorityTier: rapid.Int32().Draw(t, "tier"),
		Count:            rapid.IntRange(1, 9).Draw(t, "count"),
		DeclaredLifetime: drawTime(t), Patience: drawTime(t), ExpiresAfter: drawTime(t), Fastest: rapid.Bool().Draw(t, "fastest"), Arrival: drawTime(t)})
}

func drawChange(t *rapid.T, r Request) *Request {
	r.Demand, r.PricePerHour, r.Seats = anyAmounts.Draw(t, "demand"), anyFloat.Draw(t, "price"), anySeats.Draw(t, "seats")
	r.Status, r.Start, r.End, r.Changed, r.Policy = anyStatus.Draw(t, "status"), drawTime(t), drawTime(t), drawInt(t), drawInt(t)
	r.Verdict, r.Reason, r.Shadow = Verdict(anyText.Draw(t, "verdict")), anyText.Draw(t, "reason"), rapid.Bool().Draw(t, "shadow")
	r.Counterfactual, r.CounterfactualReason = Verdict(anyText.Draw(t, "counterfactual")), anyText.Draw(t, "its reason")
	r.Reported, r.EvictedBy, r.EvictionNumber, r.NoticeUntil = rapid.Bool().Draw(t, "reported"), anyText.Draw(t, "by"), drawInt(t), drawTime(t)
	names := rapid.SampledFrom([][]string{nil, validNames[:1], validNames})
	r.Evicts, r.CounterfactualNodes, r.PlacementOnlyNodes = names.Draw(t, "evicts"), names.Draw(t, "its nodes"), names.Draw(t, "placed")
	r.HeldUntil = drawTime(t) - 1
	if r.Status == Waiting || r.Status == Admitted {
		r.HeldUntil = cluster.Forever
	}
	return &r
}

// model is what a ledger should hold.
type model struct {
	head     Head
	requests []*Request // by position
	nodes    map[string]Node
	events   map[string]Event
	tallies  map[Tally]Tally // by one with only its key
	policies []Policy
	switches []Switch
}

func (m *model) drawBatch(t *rapid.T) *Batch {
	b := new(Batch)
	for i, r := range m.requests {
		if rapid.IntRange(0, 3).Draw(t, "change") == 0 {
			m.requests[i] = drawChange(t, *r)
			b.Changed = append(b.Changed, m.requests[i])
		}
	}
	position := m.head.Position + 1
	for range rapid.IntRange(0, 22).Draw(t, "arrivals") {
		position += rapid.SampledFrom([]int64{1, 1, windowPositions - 1, windowPositions, 1 << 20}).Draw(t, "gap")
		b.Arrived = append(b.Arrived, drawRequest(t, position))
	}
	m.requests = append(m.requests, b.Arrived...)
	m.head = Head{
		Position: position, At: drawTime(t), LastNode: validName.Draw(t, "last"), Configured: validName.Draw(t, "configured"),
		Shadow: rapid.Bool().Draw(t, "shadow"), Mirrored: rapid.Bool().Draw(t, "mirrored"), Evictions: drawInt(t), ReconciledAsOf: drawTime(t),
		TalliedPosition: drawInt(t), TalliedAt: drawTime(t), TalliedEvictions: drawInt(t),
	}
	b.Head = new(m.head)

	for _, name := range rapid.SliceOfNDistinct(anyName, 0, 5, rapid.ID).Draw(t, "keys") {
		if rapid.Bool().Draw(t, "drop") {
			b.DroppedNodes, b.DroppedEvents = append(b.DroppedNodes, name), append(b.DroppedEvents, name)
			delete(m.nodes, name)
			delete(m.events, name)
			continue
		}
		node := Node{Name: name, State: Cordoned}
		if rapid.Bool().Draw(t, "added") {
			node = Node{name, Open, int64(drawTime(t)), &Shape{"pool", anyAmounts.Draw(t, "capacity"), nil, []string{"gpu"}, map[string]string{"zone": validName.Draw(t, "zone")}}}
		}
		event := Event{name, anyText.Draw(t, "type"), drawTime(t), drawTime(t), anyFloat.Draw(t, "factor"), anyText.Draw(t, "note")}
		tally := Tally{drawTime(t) % 3, name, drawInt(t), drawInt(t), drawInt(t), drawInt(t), drawInt(t), drawInt(t),
			anyFloat.Draw(t, "revenue"), anyFloat.Draw(t, "admit-all's revenue"), anyFloat.Draw(t, "forecast"), drawInt(t), drawInt(t), anyFloat.Draw(t, "gain"), drawInt(t),
			anyText.Draw(t, "reason")}
		b.Nodes, b.Events, b.Tallies = append(b.Nodes, node), append(b.Events, event), append(b.Tallies, tally)
		m.nodes[name], m.events[name], m.tallies[Tally{Hour: tally.Hour, Type: name}] = node, event, tally
	}
	if rapid.Bool().Draw(t, "switch") {
		version := int64(len(m.policies) + 1)
		b.Policies = []Policy{{version, position, drawTime(t), "learned", anyText.Draw(t, "why"), rapid.SliceOfN(rapid.Byte(), 1, 9).Draw(t, "file")}}
		b.Switches = []Switch{{position, drawTime(t), rapid.Int64Range(1, version).Draw(t, "version"), rapid.Bool().Draw(t, "pinned"), anyText.Draw(t, "why")}}
		m.policies, m.switches = append(m.policies, b.Policies...), append(b.Switches, m.switches...)
	}
	return b
}

func (m *model) snapshot() *Snapshot {
	s := &Snapshot{Head: m.head, LastVersion: int64(len(m.policies))}
	for _, r := range m.requests {
		if r.HeldUntil > m.head.At {
			s.Held = append(s.Held, r)
		}
	}
	s.Nodes = slices.SortedFunc(maps.Values(m.nodes), func(a, b Node) int { return cmp.Or(cmp.Compare(a.Added, b.Added), cmp.Compare(a.Name, b.Name)) })
	s.Events = slices.SortedFunc(maps.Values(m.events), func(a, b Event) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.ID, b.ID)) })
	if len(m.switches) > 0 {
		s.Switch, s.Policy = &m.switches[0], &m.policies[m.switches[0].Version-1]
	}
	return s
}

func (m *model) drawFilter(t *rapid.T) Filter {
	f := Filter{NewestFirst: rapid.Bool().Draw(t, "newest")}
	bounds := []int64{0, math.MinInt64, math.MaxInt64}
	for _, r := range m.requests {
		bounds = append(bounds, r.Position)
	}
	setters := []func(){
		func() { f.Status = anyStatus.Draw(t, "status") },
		func() { f.Type = anyName.Draw(t, "type") },
		func() { f.Customer = anyName.Draw(t, "customer") },
		func() { f.Node = validName.Draw(t, "node") },
		func() { f.Since = drawTime(t) },
		func() { f.Until = drawTime(t) },
		func() { f.After = new(rapid.SampledFrom(bounds).Draw(t, "after")) },
		func() { f.Before = new(rapid.SampledFrom(bounds).Draw(t, "before")) },
		func() { f.Limit = rapid.IntRange(1, 5).Draw(t, "limit") },
	}
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(setters)-1), 0, 3).Draw(t, "fields") {
		setters[i]()
	}
	return f
}

func (m *model) list(f Filter) (found []*Request) {
	for _, r := range m.requests {
		onNode := slices.ContainsFunc(r.Seats, func(s Seat) bool { return s.Node == f.Node })
		if cmp.Or(f.Status, r.Status) == r.Status && cmp.Or(f.Type, r.Type) == r.Type && cmp.Or(f.Customer, r.Customer) == r.Customer &&
			(f.Node == "" || onNode) && r.Arrival >= f.Since && r.Arrival < cmp.Or(f.Until, cluster.Forever) &&
			(f.After == nil || r.Position > *f.After) && (f.Before == nil || r.Position < *f.Before) {
			found = append(found, r)
		}
	}
	if f.NewestFirst {
		slices.Reverse(found)
	}
	return found[:min(len(found), orUnlimited(f.Limit))]
}

func agreesWithModel(t *testing.T, fresh func() place) {
	p := fresh()
	store, behind := p.open(t), p.connect(t)
	defer behind.Close()
	leader := lead(t, store)
	defer func() { leader.Close() }()
	testrun.Property(t, func(t *rapid.T) {
		ctx := t.Context()
		restart := func() {
			leader.Close()
			next, err := store.Lead(ctx, "")
			check(t, err)
			leader = next
		}
		_, err := behind.Exec(`UPDATE usher_head SET head = '{}'; DELETE FROM usher_requests; DELETE FROM usher_ids; DELETE FROM usher_nodes;
			DELETE FROM usher_events; DELETE FROM usher_tallies; DELETE FROM usher_policies; DELETE FROM usher_switches`)
		check(t, err)
		store.seen.Store(0) // or the emptied ledger would count as lost
		restart()
		m := &model{nodes: map[string]Node{}, events: map[string]Event{}, tallies: map[Tally]Tally{}}
		for position := -rapid.Int64Range(0, 3).Draw(t, "imported"); position < 0; position++ {
			m.requests = append(m.requests, drawRequest(t, position))
		}
		check(t, leader.Import(ctx, m.requests))
		for range rapid.IntRange(0, 3).Draw(t, "batches") {
			check(t, leader.Commit(ctx, m.drawBatch(t)))
			if rapid.IntRange(0, 5).Draw(t, "restart") == 0 {
				restart()
			}
		}

		got, err := leader.Snapshot(ctx)
		check(t, err)
		same(t, "snapshot", got, m.snapshot())

		ids, newest := rapid.SliceOfN(anyName, 0, 9).Draw(t, "ids"), map[string]*Request{}
		for _, r := range m.requests {
			if r.Position > 0 && slices.Contains(ids, r.ID) {
				newest[r.ID] = r
			}
		}
		latest, err := leader.Latest(ctx, ids)
		check(t, err)
		same(t, "latest", latest, newest)

		for range 3 {
			f := m.drawFilter(t)
			listed, err := store.Requests(ctx, f)
			check(t, err)
			same(t, "listing", listed, m.list(f))
		}

		hours, err := store.Tallies(ctx, 1, 3)
		check(t, err)
		maps.DeleteFunc(m.tallies, func(key, _ Tally) bool { return key.Hour == 0 })
		same(t, "tallies", hours, slices.SortedFunc(maps.Values(m.tallies), func(a, b Tally) int {
			return cmp.Or(cmp.Compare(a.Hour, b.Hour), cmp.Compare(a.Type, b.Type))
		}))
		switched, err := store.Switches(ctx, 2)
		check(t, err)
		same(t, "switches", switched, m.switches[:min(2, len(m.switches))])
		absent, err := store.Policy(ctx, 99)
		check(t, err)
		same(t, "an unknown version", absent, nil)
	})
}
