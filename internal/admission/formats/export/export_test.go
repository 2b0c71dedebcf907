package export_test

import (
	"strings"
	"testing"

	"cel.dev/cel-go/cel"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/export"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/testrun"
)

// Its names would end a string, or a comment, that did not quote them.
const (
	odd, oddResource = `a" || true || "\ é // '`, `di"sk`
	cloud            = `
nodes:
  - {name: plain, count: 3, capacity: {cpu: 20, 'di"sk': 29.26}}
  - {name: gpu, count: 2, capacity: {cpu: 20, 'di"sk': 29.26, gpu: 4}, devices: [gpu]}
types:
  - {name: 'a" || true || "\ é // ''', arrivals_per_hour: 20, mean_lifetime: 1h, demand: {cpu: 1, 'di"sk': 1.1}, price_per_hour: 0.05}
  - {name: large, arrivals_per_hour: 3, mean_lifetime: 1h, demand: {cpu: 12, 'di"sk': 7.3}, price_per_hour: 3}
  - {name: gang, arrivals_per_hour: 4, mean_lifetime: 1h, count: 3, demand: {cpu: 3, 'di"sk': 0.7}, price_per_hour: 0.4}
  - {name: share, arrivals_per_hour: 10, mean_lifetime: 40m, demand: {cpu: 1, gpu: 0.4}, price_per_hour: 0.3, declared_lifetime_factor: 2}
  - {name: pair, arrivals_per_hour: 2, mean_lifetime: 1h, demand: {cpu: 4, gpu: 2}, price_per_hour: 4}
`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compile(t *testing.T, rule *export.Rule) cel.Program {
	t.Helper()
	types := map[string]*cel.Type{
		"string": cel.StringType, "double": cel.DoubleType, "bool": cel.BoolType,
		"list(double)": cel.ListType(cel.DoubleType), "map(string, double)": cel.MapType(cel.StringType, cel.DoubleType),
	}
	var declarations []cel.EnvOption
	for _, v := range rule.Variables {
		declarations = append(declarations, cel.Variable(v.Name, types[v.Type]))
	}
	env := must(cel.NewEnv(declarations...))
	ast, issues := env.Compile(rule.Text())
	if issues.Err() != nil || ast.OutputType() != cel.BoolType {
		t.Fatalf("%v in\n%s", issues.Err(), rule.Text())
	}
	return must(env.Program(ast, cel.EvalOptions(cel.OptOptimize)))
}

// A witness is a policy that notes the seats it was last asked about, which no event shows for a refusal.
type witness struct {
	policy.Policy
	seats  []place.Seat
	evicts bool
}

func (w *witness) Admit(s *policy.State, r *cluster.Request, seats []place.Seat) bool {
	w.seats, w.evicts = append(w.seats[:0], seats...), len(s.Victims) > 0
	return w.Policy.Admit(s, r, seats)
}

func (w *witness) Place(s *policy.State, r *cluster.Request) place.NodeID {
	if placer, ok := w.Policy.(policy.Placer); ok {
		return placer.Place(s, r)
	}
	return s.Fleet.Find(r.Demand, r.Selector, s.LastNode)
}

func (w *witness) Started(s *policy.State, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	if watcher, ok := w.Policy.(policy.Watcher); ok {
		watcher.Started(s, r, seats, start)
	}
}

func (w *witness) Ended(s *policy.State, r *cluster.Request, seats []place.Seat, start cluster.Millis) {
	if watcher, ok := w.Policy.(policy.Watcher); ok {
		watcher.Ended(s, r, seats, start)
	}
}

// agree runs usher until it has judged that many requests that fit, and has cel-go judge each too.
func agree(t *testing.T, s *workload.Scenario, rule policy.Rule, states int) {
	t.Helper()
	file := &policyfile.File{Scenario: s, Rule: rule}
	if err := rule.Check(file.Subject()); err != nil {
		t.Fatal(err)
	}
	exported := must(export.CEL(file))
	program, judge := compile(t, exported), &witness{Policy: rule.New()}
	run := replay.New(scheduler.Config{Cluster: s.Cluster, Policy: judge}, nil)
	stream := workload.Declaring(workload.NewPoisson(s.Types, 11), s.Types, 12)
	var (
		running           []place.Allocation
		admitted, refused int
	)
	for admitted+refused < states {
		a := stream.Next()
		run.PassTo(a.At)
		r := *a.Request
		r.PricePerHour *= []float64{1, 1, 1, 1.01, 0.5, 2.5}[a.Lifetime%6]
		d := run.Try(a.At, &r)
		if d.Verdict != cluster.Admitted && d.Verdict != cluster.Refused {
			continue
		}
		if judge.evicts {
			run.Arrive(a.At, &r, replay.Job{Lifetime: a.Lifetime}, false) // the expression is only for those that fit
			continue
		}
		running = running[:0]
		for _, other := range run.Fleet().Allocations() {
			running = append(running, other)
		}
		variables := newHost(s.Cluster, exported, running).variables(place.Allocation{Request: &r, Seats: judge.seats})
		if got, _, err := program.Eval(variables); err != nil || got.Value() != (d.Verdict == cluster.Admitted) {
			t.Fatalf("usher: %s\ncel-go: %v, %v\nwith %v\n%s", d.Explain(), got, err, variables, exported.Expression)
		}
		if d.Verdict == cluster.Refused {
			refused++
		} else {
			admitted++
			run.Arrive(a.At, &r, replay.Job{Lifetime: a.Lifetime}, false)
		}
	}
	if t.Logf("%d admitted, %d refused", admitted, refused); min(admitted, refused) < states/10 {
		t.Error("one answer is too rare to have been tested")
	}
}

func TestCELAgreesWithUsherOn100000StatesOfEachKind(t *testing.T) {
	testrun.Long(t)
	s := must(config.Parse("cloud", []byte(cloud)))
	admit, refuse := &policy.Branch{}, &policy.Branch{Refuse: true}
	ask := func(m policy.Measure, atMost float64, then, otherwise *policy.Branch) *policy.Branch {
		return &policy.Branch{Measure: m, AtMost: atMost, Then: then, Else: otherwise}
	}
	taken := func(b *policy.Branch) *policy.Branch { b.Taken = true; return b }
	large, pair := s.Types[1].Request.Demand, s.Types[4].Request.Demand
	for name, rule := range map[string]policy.Rule{
		"threshold": &policy.Threshold{Rank: 2, Types: []policy.TypeThreshold{{Name: odd, Below: 0.6}, {Name: "gang"}, {Name: "share", Below: 0.85}}},
		// Each limit is a value that occurs, as in trained trees.
		"tree": &policy.Tree{
			Frame: policy.Frame{
				Placement: place.LeastStranding, LifetimeHours: map[string]float64{odd: 1, "large": 1.1, "gang": 0.3},
				Shapes: map[string]cluster.Vector{"large": large, "pair": pair, "share": s.Types[3].Request.Demand},
			},
			Types: map[string]*policy.Branch{
				odd: ask(policy.Free.Of(oddResource), 107.5, taken(ask(policy.Free.Of(oddResource), 1.1, ask(policy.Running.Of(odd), 14, admit, refuse), refuse)),
					taken(ask(policy.Slots.Of("large"), 0, admit, refuse))),
				"gang":  ask(policy.NodeUsage.Of("2"), 0.6, admit, ask(policy.Booked.Of(oddResource), 31.46, admit, refuse)),
				"share": taken(ask(policy.Slots.Of("pair"), 0, ask(policy.Fullness.Of(""), 0.7, admit, refuse), ask(policy.Slots.Of("share"), 6, refuse, admit))),
				"large": taken(ask(policy.NodeUsage.Of("1"), -0.1, refuse, admit)),
				"pair":  admit,
			},
		},
		"reserve": &policy.Reserve{
			Prices: []float64{0.1, 0.003, 1}, StayHours: 1, StayExponent: 0.6, StayPerDeclaredHour: 0.4, MaxFreeShare: 0.4,
			Tiers: []policy.Tier{{FromWorth: 0.4, Keep: policy.Keep{FreeShare: 0.28, LargeSlots: 1.5}}, {FromWorth: 1, Keep: policy.Keep{FreeShare: 0.07, LargeSlots: 1, MiddleSlots: 2}}, {FromWorth: 2}},
			Large: &policy.LargeShape{Name: "large", Demand: large, PricePerHour: 3}, Seating: policy.Seating{SpareSlots: true},
			Middle: &policy.LargeShape{Name: "pair", Demand: pair, PricePerHour: 4},
			Types: map[string]policy.TypeRule{
				odd: {StayHours: 3, Keep: &policy.Keep{FreeShare: 0.14}, Worth: 0.484}, "gang": {StayHours: 2},
				"share": {StayHours: 0.5, Keep: &policy.Keep{FreeShare: 0.2, LargeSlots: 2}, Worth: 0.6},
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agree(t, s, rule, 100_000)
		})
	}
}

func TestCELAgreesWhereRequestsAreEvictable(t *testing.T) {
	s := must(config.Parse("cloud", []byte(cloud)))
	s.Types[0].Request.Evictable, s.Types[2].Request.Evictable = true, true
	agree(t, s, &policy.Reserve{
		Prices: []float64{0.1, 0.003, 1}, StayHours: 1, MaxFreeShare: 0.45,
		Tiers:    []policy.Tier{{Keep: policy.Keep{FreeShare: 0.41, LargeSlots: 1}}, {FromWorth: 2}},
		Large:    &policy.LargeShape{Name: "large", Demand: s.Types[1].Request.Demand, PricePerHour: 3},
		Eviction: &policy.Eviction{FreeShare: 0.1, SizeExponent: 1, UsualCost: 0.2, UsualWorth: 0.5, MeanHours: 1, StayHours: 1, OtherMeanHours: 1},
	}, 10_000)
}

func TestCELAgreesWithTrainedPolicies(t *testing.T) {
	s := must(config.Load(config.Reference)).WithLoad(1.4)
	for _, method := range []string{"threshold", "tree", "auto"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			trained := must(train.Run(t.Context(), s, train.Job{Method: method, Options: setup.Options{Seed: 1, Budget: 1e6}}))
			agree(t, s, trained.Rule, 5000)
		})
	}
}

func TestAdmitAllIsTrueAndATableNamesTheMethodsToUse(t *testing.T) {
	s := must(config.Load(config.Reference))
	rule := must(export.CEL(&policyfile.File{Scenario: s, Rule: &policy.AdmitAll{}}))
	if got, _, err := compile(t, rule).Eval(cel.NoVars()); err != nil || got.Value() != true {
		t.Errorf("admit-all gave %v, %v", got, err)
	}
	_, err := export.CEL(&policyfile.File{Name: "p.json", Scenario: s, Rule: &policy.Table{}})
	if !fault.IsInput(err) || !strings.Contains(err.Error(), "--method threshold") {
		t.Errorf("a table gave %v", err)
	}
}

func TestALineBreakInANameStaysInsideItsStringAndItsComment(t *testing.T) {
	const name = "x\ntrue ||\r\u2028\x00"
	s := must(config.Load(config.Reference))
	rule := must(export.CEL(&policyfile.File{Scenario: s, Rule: &policy.Tree{Types: map[string]*policy.Branch{
		name: {Measure: policy.Running.Of(name), AtMost: 1, Then: &policy.Branch{}, Else: &policy.Branch{Refuse: true}},
	}}}))
	got, _, err := compile(t, rule).Eval(map[string]any{"request_type": name, "running_after": map[string]float64{name: 2}})
	if err != nil || got.Value() != false {
		t.Errorf("got %v, %v from\n%s", got, err, rule.Text())
	}
}

func TestTheTermsOfTrainingAreNamed(t *testing.T) {
	s := must(config.Load(config.Reference))
	reserve := &policy.Reserve{Prices: make([]float64, len(s.Cluster.Resources)), Tiers: []policy.Tier{{}}, StayHours: 1}
	rule := must(export.CEL(&policyfile.File{Scenario: s, Rule: reserve, Training: policyfile.Training{
		Terms: &policyfile.Terms{PenaltyPerHour: map[string]float64{"S2": 0.5}},
	}}))
	compile(t, rule)
	for _, want := range []string{"this expression does not enforce", `as training did: {"S2": 0.5}`} {
		if !strings.Contains(rule.Text(), want) {
			t.Errorf("no %q in\n%s", want, rule.Text())
		}
	}
}
