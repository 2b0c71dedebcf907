package service

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/reconcile"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

const (
	hosts, hostCores = 24, 32
	vmCloud          = `
nodes: [{name: host, count: 24, capacity: {cpu: 32}}]
types:
  - {name: small, arrivals_per_hour: 28, mean_lifetime: 4h, demand: {cpu: 2}, price_per_hour: 0.04}
  - {name: medium, arrivals_per_hour: 20, mean_lifetime: 4h, demand: {cpu: 4}, price_per_hour: 0.2}
  - {name: large, arrivals_per_hour: 12, mean_lifetime: 4h, demand: {cpu: 8}, price_per_hour: 0.48}
`
)

// A controlPlane runs VMs by a rule of its own, and tells the service what it did. It keeps its own books,
// and writes what happens into its trace.
type controlPlane struct {
	*rig
	random *rand.Rand
	used   [hosts]int
	dead   [hosts]bool
	vms    []*vm // in order of arrival
	lost   int
	learns bool       // it lets each training end before time moves on
	drift  view.Drift // in sum
}

type vm struct {
	*workload.Row
	host int
}

func (v *vm) cores() int      { return int(v.Request.Demand[0] / cluster.Unit) }
func (v *vm) nodes() []string { return []string{fmt.Sprint("host-", v.host)} }

// tell loses one call in a hundred. The service may not know the VM, where it was the order that was lost.
func (p *controlPlane) tell(call func() (view.Request, error)) {
	if p.random.IntN(100) == 0 {
		p.lost++
	} else if _, err := call(); err != nil && !failure.Is(err, failure.NotFound) {
		p.t.Fatal(err)
	}
}

// emptiest returns the host with the most room, or -1 if that is too little.
func (p *controlPlane) emptiest(cores int) int {
	best := -1
	for host, used := range p.used {
		if !p.dead[host] && used+cores <= hostCores && (best < 0 || used < p.used[best]) {
			best = host
		}
	}
	return best
}

func (p *controlPlane) order(row *workload.Row) {
	v, o := &vm{Row: row}, catalog.Order{Type: row.Request.Type.Text, Evictable: &row.Request.Evictable}
	v.host = p.emptiest(v.cores())
	for v.host < 0 && !row.Request.Evictable && p.evictOldest() {
		v.host = p.emptiest(v.cores())
	}
	o.Refused = v.host < 0
	if !o.Refused {
		p.used[v.host] += v.cores()
		p.vms, o.Nodes, row.RecordedNode = append(p.vms, v), v.nodes(), v.nodes()[0]
	}
	p.tell(func() (view.Request, error) { return p.Submit(p.ctx, row.ID, o) })
}

func (p *controlPlane) evictOldest() bool {
	i := slices.IndexFunc(p.vms, func(v *vm) bool { return v.Request.Evictable })
	if i >= 0 {
		p.evict(p.vms[i])
	}
	return i >= 0
}

func (p *controlPlane) evict(v *vm) {
	v.RecordedEviction = max(cluster.Millis(p.clock.Load())-v.Arrival, 1)
	p.remove(v)
	p.tell(func() (view.Request, error) { return p.ReportEviction(p.ctx, v.ID) })
}

func (p *controlPlane) remove(v *vm) {
	p.used[v.host] -= v.cores()
	p.vms = slices.DeleteFunc(p.vms, func(other *vm) bool { return other == v })
}

func (p *controlPlane) migrate(v *vm) bool {
	to := p.emptiest(v.cores())
	if to >= 0 {
		p.used[v.host] -= v.cores()
		p.used[to] += v.cores()
		v.host = to
		p.tell(func() (view.Request, error) { return p.Move(p.ctx, v.ID, requests.Fact{Nodes: v.nodes()}) })
	}
	return to >= 0
}

// loseHost restarts a host's VMs where it sees fit, whatever the service advises. Those that fit nowhere are lost.
func (p *controlPlane) loseHost(host int) {
	p.dead[host] = true
	must(p.DeclareDead(p.ctx, fmt.Sprint("host-", host)))
	for _, v := range slices.Clone(p.vms) {
		if v.host == host && !p.migrate(v) {
			p.evict(v)
		}
	}
}

func (p *controlPlane) passTo(now cluster.Millis) {
	for len(p.vms) > 0 {
		v := slices.MinFunc(p.vms, func(a, b *vm) int { return int(a.Arrival + a.Lifetime - b.Arrival - b.Lifetime) })
		if v.Arrival+v.Lifetime > now {
			break
		}
		p.clock.Store(int64(v.Arrival + v.Lifetime))
		p.remove(v)
		p.tell(func() (view.Request, error) { return p.Release(p.ctx, v.ID) })
	}
	p.clock.Store(int64(now))
}

// reconcile sends the list of VMs, and checks that each VM and each host is then as the control plane has it.
func (p *controlPlane) reconcile() {
	p.pass(1)
	list, want := reconcile.List{AsOf: cluster.Millis(p.clock.Load()), MaxReleased: new(10)}, map[string]string{}
	for _, v := range p.vms {
		o := catalog.Order{Type: v.Request.Type.Text, Evictable: &v.Request.Evictable, Nodes: v.nodes()}
		list.VMs, want[v.ID] = append(list.VMs, reconcile.VM{ID: v.ID, Order: o}), v.nodes()[0]
	}
	drift := must(p.Reconcile(p.ctx, list))
	p.drift.Added += drift.Added
	p.drift.Moved += drift.Moved
	p.drift.Released += drift.Released

	got := map[string]string{}
	for _, r := range must(p.Requests(p.ctx, ledger.Filter{Status: ledger.Admitted, Limit: MaxPage})).Requests {
		got[r.ID] = strings.Join(r.Nodes, " ")
	}
	if !maps.Equal(got, want) {
		p.t.Fatalf("the service has %v, and the control plane %v", got, want)
	}
	for host, node := range must(p.Nodes(p.ctx, inventory.Query{})).Nodes {
		if node.Used["cpu"] != cluster.Amount(p.used[host])*cluster.Unit {
			p.t.Fatalf("%+v really has %d cores in use", node, p.used[host])
		}
	}
}

func (p *controlPlane) play(trace *workload.Trace) {
	const deadHost = 5
	for i := range trace.Rows {
		p.passTo(max(trace.Rows[i].Arrival, cluster.Millis(p.clock.Load())))
		p.order(&trace.Rows[i])
		if p.learns && i%10 == 0 {
			p.settled()
		}
		if i%10 == 0 && len(p.vms) > 0 {
			p.migrate(p.vms[p.random.IntN(len(p.vms))])
		}
		switch half := len(trace.Rows) / 2; {
		case i == half:
			p.loseHost(deadHost)
		case i == half+200: // a backtest knows of no failures, so the host is mended within hours
			p.dead[deadHost] = false
			must(p.SetNodeState(p.ctx, fmt.Sprint("host-", deadHost), ledger.Open))
		case i%120 == 119:
			p.reconcile()
		case i%1000 == 501:
			p.restart()
		}
	}
	p.reconcile()
	trace.RecordsNodes = true
}

var histories = flag.Int("histories", 1, "histories that each control plane plays")

func TestBesideAControlPlaneShadowModeFindsTheGainOfABacktest(t *testing.T) {
	testrun.Long(t)
	for seed, name := range slices.Repeat([]string{"refusing", "evicting"}, *histories) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scenarioOf(t, vmCloud)
			s.Types[0].Request.Evictable = name == "evicting"
			rule := &policy.Reserve{
				Prices: []float64{0.04}, StayHours: 4, MaxFreeShare: 1,
				Tiers: []policy.Tier{{Keep: policy.Keep{FreeShare: 0.15}}, {FromWorth: 1}},
			}
			// The lifetimes of refused orders must be guessed, and it takes many for their errors to even out.
			trace := traceOf(s, map[string]int{"refusing": 6000, "evicting": 2500}[name], numeric.Seed(seed+1))
			r := start(t, Options{Scenario: s, Policy: fixed(s, rule), Shadow: true})
			p := &controlPlane{rig: r, random: rand.New(rand.NewPCG(uint64(seed), 7))}
			p.play(trace)
			if d := p.drift; d.Added == 0 || d.Released == 0 {
				t.Fatalf("%d lost calls left a drift of only %+v", p.lost, d)
			}

			live := must(r.Overview(r.ctx, history.MaxPastHours)).Comparison
			if live.GainShare == nil {
				t.Fatalf("there is no gain: %+v", live)
			}
			var exported bytes.Buffer
			must(0, history.Export(r.ctx, r.options.Store, &exported, history.ExportOptions{}))
			for source, orders := range map[string]*workload.Trace{"the control plane's history": trace, "the export": r.read(&exported)} {
				_, result := replayed(t, orders, s.Cluster, backtest.Options{Policy: rule.New, Split: true})
				want := result.Recorded
				t.Logf("%s: shadow mode gains %.1f%% (%.1f by placement), and a backtest of %s %.1f%% (%.1f)", name,
					100**live.GainShare, 100*live.GainSplit.PlacementShare, source, 100**want.Gain.Share, 100*want.GainSplit.PlacementShare)
				if math.Abs(*live.GainShare-*want.Gain.Share) > 0.03 || math.Abs(live.GainSplit.PlacementShare-want.GainSplit.PlacementShare) > 0.03 {
					t.Errorf("shadow mode is over 3 points from the backtest of %s", source)
				}
				if name == "refusing" && *want.Gain.Share < 0.06 {
					t.Error("a gain so small tests little")
				}
				if math.Abs(live.Compared.Revenue/want.Revenue-1) > 0.02 {
					t.Errorf("the cluster earned %g, and by %s %g", live.Compared.Revenue, source, want.Revenue)
				}
			}
		})
	}
}

var underAuto = flag.Bool("auto", false, "also play the control planes beside auto, which takes a minute of training")

func TestBesideAControlPlaneShadowModeFindsTheGainOfABacktestOfAuto(t *testing.T) {
	if !*underAuto {
		t.Skip("it runs with -auto")
	}
	for seed, name := range slices.Repeat([]string{"refusing", "evicting"}, *histories) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scenarioOf(t, vmCloud)
			s.Types[0].Request.Evictable = name == "evicting"
			trace := traceOf(s, map[string]int{"refusing": 6000, "evicting": 2500}[name], numeric.Seed(seed+1))
			r := start(t, Options{Scenario: s, Shadow: true})
			p := &controlPlane{rig: r, random: rand.New(rand.NewPCG(uint64(seed), 7)), learns: true}
			p.play(trace)

			o := must(r.Overview(r.ctx, history.MaxPastHours))
			if o.Comparison.GainShare == nil || o.Status.PolicyVersion == 1 {
				t.Fatalf("there is no gain, or nothing was learned: %+v", o.Comparison)
			}
			learner := auto.NewLearner(backtest.AssumedTypes(s, true), r.options.Placement, r.options.Seed)
			_, result := replayed(t, trace, s.Cluster, backtest.Options{Learner: learner.Rehearse(cluster.Minute), Split: true})
			live, want := *o.Comparison.GainShare, *result.Recorded.Gain.Share
			t.Logf("%s: shadow mode gains %.1f%% in %d versions, and a backtest %.1f%%", name, 100*live, o.Status.PolicyVersion, 100*want)
			if math.Abs(live-want) > 0.03 {
				t.Error("shadow mode is over 3 points from the backtest")
			}
		})
	}
}

func TestShadowModeShowsNoGainWithoutTheFacts(t *testing.T) {
	s := scenarioOf(t, twoNodes)
	r := start(t, Options{Scenario: s, Policy: fixed(s, &policy.AdmitAll{}), Shadow: true})
	wantLack := func(lacks string) view.Comparison {
		t.Helper()
		r.pass(cluster.Hour)
		c := must(r.Overview(r.ctx, 48)).Comparison
		if c.Lacks != lacks || (c.GainShare == nil) != (lacks != "") || (c.WhyNoGain == "") != (lacks == "") {
			t.Fatalf("got %+v, want it to lack %q", c, lacks)
		}
		return c
	}
	r.expect("guessed", catalog.Order{Type: "cheap", ExpiresAfter: cluster.Hour}, ledger.Admitted)
	wantLack(view.LacksPlacements)
	var exported bytes.Buffer
	must(0, history.Export(r.ctx, r.options.Store, &exported, history.ExportOptions{}))
	if strings.Contains(exported.String(), "recorded_node") {
		t.Errorf("usher's own answers are exported as facts: %s", &exported)
	}

	r.expect("a", catalog.Order{Type: "cheap", Nodes: []string{"node-0"}}, ledger.Admitted)
	r.expect("b", cheap, ledger.Admitted)
	must(r.Move(r.ctx, "b", requests.Fact{Nodes: []string{"node-1"}}))
	wantLack(view.LacksRefusals)

	// The policy has put both on one node, and so has room for one that takes a whole node.
	refused := catalog.Order{Demand: cpu(8), PricePerHour: new(6.0), ExpiresAfter: cluster.Hour, Refused: true}
	if got := r.expect("whole", refused, ledger.Rejected); got.Shadow != "admitted" {
		t.Fatalf("got %+v", got)
	}
	r.restart()
	for i := range 97 { // a gain takes 100 orders
		r.expect(fmt.Sprint("huge-", i), catalog.Order{Demand: cpu(9), Refused: true}, ledger.Rejected)
	}
	c := wantLack("")
	if c.Caveat == "" || *c.GainShare != 1.5 || *c.GainSplit != (view.GainSplit{PlacementShare: 1.5}) || !c.Since.Equal(view.Time(monday+cluster.Hour)) {
		t.Errorf("got %+v, a gain of %g, %+v", c, *c.GainShare, c.GainSplit)
	}

	r.options.Shadow = false
	r.restart()
	r.expect("whole", refused, ledger.Rejected)
	wantKind(t, failure.Invalid, errorOf(r.Submit(r.ctx, "another", refused)))
}
