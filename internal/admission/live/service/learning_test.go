package service

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/versions"
	"github.com/usher/usher/internal/admission/live/view"
)

// finish hands the loop a training's outcome.
func (r *rig) finish(o auto.Outcome) {
	r.t.Helper()
	if err := tell(r.ctx, r.Service, func(l *leader) error { l.trainer.Finish(o); return nil }); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) wantVersion(version int64, pinned bool, cheapOne ledger.Status) {
	r.t.Helper()
	for range 2 {
		p, tried := must(r.Policies(r.ctx)), must(r.Try(r.ctx, "try", cheap))
		if p.Live.Version != version || p.Pinned != pinned || tried.Status != cheapOne || tried.PolicyVersion != version || p.History[0].Version != version {
			r.t.Fatalf("the policy is %+v, and a cheap request %+v", p, tried)
		}
		r.restart()
	}
}

func TestVersionsArePinnedAndRolledBack(t *testing.T) {
	r := start(t, Options{Scenario: scenarioOf(t, twoNodes)})
	before := r.expect("a", catalog.Order{Type: "dear", Count: 2}, ledger.Admitted)
	wantKind(t, failure.Conflict, errorOf(r.RollBack(r.ctx)))

	if err := tell(r.ctx, r.Service, func(l *leader) error { return l.versions.Adopt(keepHalf(), versions.Learned, "it earns more") }); err != nil {
		t.Fatal(err)
	}
	if at := must(r.Policies(r.ctx)).History[0].Position; at != before.Position+1 {
		t.Fatalf("it went live at position %d, after a request at %d", at, before.Position)
	}
	r.wantVersion(2, false, ledger.Rejected)
	must(policyfile.Parse("stored", must(r.PolicyFile(r.ctx, 2))))

	must(r.RollBack(r.ctx))
	r.finish(auto.Outcome{Rule: keepHalf()})
	wantKind(t, failure.Conflict, r.Retrain(r.ctx))
	r.wantVersion(1, true, ledger.Admitted)

	wantKind(t, failure.NotFound, errorOf(r.Pin(r.ctx, 9)))
	must(r.Pin(r.ctx, 2))
	must(r.Unpin(r.ctx))
	r.wantVersion(2, false, ledger.Rejected)

	r.options.Policy = fixed(r.options.Scenario, &policy.AdmitAll{})
	r.restart()
	r.wantVersion(3, false, ledger.Admitted)
	must(r.RollBack(r.ctx))
	r.wantVersion(2, true, ledger.Rejected)
	must(r.Unpin(r.ctx))
	r.wantVersion(4, false, ledger.Admitted)
}

func TestARollbackUndoesAWholeTraining(t *testing.T) {
	r := start(t, Options{Scenario: scenarioOf(t, twoNodes)})
	for _, origin := range []string{versions.Learned, versions.Planned, versions.Learned, versions.Planned, versions.Planned} { // versions 2 to 6
		must(0, tell(r.ctx, r.Service, func(l *leader) error { return l.versions.Adopt(keepHalf(), origin, "it earns more") }))
	}
	r.restart()
	for _, want := range []int64{3, 1} {
		if got := must(r.RollBack(r.ctx)); got.Live.Version != want || !got.Pinned {
			t.Fatalf("got %+v, want version %d", got.Live, want)
		}
	}
}

func TestFailedTrainingLeavesThePolicy(t *testing.T) {
	r := start(t, Options{Scenario: scenarioOf(t, twoNodes)})
	r.finish(auto.Outcome{Err: errors.New("out of luck")})
	r.finish(auto.Outcome{Rule: &policy.Reserve{}}) // faulty
	if got := must(r.Status(r.ctx)).Training; got.Failed != 2 || got.Adopted != 0 {
		t.Fatalf("got %+v", got)
	}
	r.wantVersion(1, false, ledger.Admitted)
}

func TestABugInACallLosesNothing(t *testing.T) {
	r := start(t, Options{Scenario: scenarioOf(t, twoNodes)})
	r.expect("a", dear, ledger.Admitted)
	wantKind(t, failure.Unavailable, tell(r.ctx, r.Service, func(l *leader) error {
		l.book.Release(l.book.Live("a"))
		panic("a bug")
	}))
	r.eventually("the service recover", r.Leading)
	if got := r.statusOf("a"); got != ledger.Admitted {
		t.Fatalf("the request is %s", got)
	}
}

func TestAnImportGivesAHeadStart(t *testing.T) {
	s := scenarioOf(t, mixedCloud)
	trace := traceOf(s.WithLoad(1.5), 8000, 3)
	trace.Dated = false // or it would lie after the start of the ledger
	r := start(t, Options{Scenario: &workload.Scenario{Cluster: s.Cluster}})
	wantKind(t, failure.Conflict, r.Retrain(r.ctx))
	if rows := must(r.Import(r.ctx, trace)); rows != 8000 {
		t.Fatalf("%d rows were imported", rows)
	}
	wantKind(t, failure.Conflict, errorOf(r.Import(r.ctx, trace)))
	for range 2 {
		var small view.TypeOverview
		r.eventually("a forecast", func() bool {
			small = must(r.Overview(r.ctx, 24)).Types[0]
			return small.MeanLifetimeSec > 0
		})
		if next := small.Forecast[len(small.Arrivals)]; math.Abs(next/90-1) > 0.15 || math.Abs(small.MeanLifetimeSec/3600-1) > 0.1 {
			t.Fatalf("it expects %g an hour for %g s, where 90 come for 3,600 s", next, small.MeanLifetimeSec)
		}
		r.restart()
	}
	r.eventually("training start", func() bool { return r.Retrain(r.ctx) == nil })
	r.eventually("a learned version", func() bool { return must(r.Policies(r.ctx)).Live.Origin == versions.Learned })
	if status, page := must(r.Status(r.ctx)), must(r.Requests(r.ctx, ledger.Filter{})); status.Running != 0 || len(page.Requests) != 0 {
		t.Fatalf("imported rows count as requests: %+v", status)
	}
}

func TestEventsAreStoredAndShapeTheForecast(t *testing.T) {
	r := startFixed(t, mixedCloud, &policy.AdmitAll{})
	r.feed(traceOf(r.Scenario(), 700, 5), 1000)
	from := (cluster.Millis(r.clock.Load())/cluster.Hour + 3) * cluster.Hour
	surge := view.Event{ID: "match", Type: "small", From: view.Time(from), To: view.Time(from + cluster.Hour), Factor: 3}
	must(r.Announce(r.ctx, surge))
	wantKind(t, failure.Invalid, errorOf(r.Announce(r.ctx, view.Event{ID: "typo", Type: "smal", From: surge.From, To: surge.To, Factor: 3})))
	r.restart()
	if got := must(r.Events(r.ctx)); !slices.Equal(got, []view.Event{surge}) {
		t.Fatalf("got %+v", got)
	}
	riseIs := func(want float64) func() bool {
		return func() bool {
			o := must(r.Overview(r.ctx, 24))
			i := slices.Index(o.Hours, surge.From)
			return o.Types[0].Forecast[i] > 0 && math.Abs(o.Types[0].Forecast[i]/o.Types[0].Forecast[i-1]-want) < 0.3
		}
	}
	r.eventually("the surge in the forecast", riseIs(3))
	if err := r.Withdraw(r.ctx, "match"); err != nil {
		t.Fatal(err)
	}
	r.eventually("the surge leave the forecast", riseIs(1))
}

func TestAnExportReplaysToTheSameDecisions(t *testing.T) {
	s, rule := scenarioOf(t, mixedCloud), &policy.AdmitAll{}
	trace := traceOf(s, 600, 9)
	trace.Rows[1].ID = "=cmd()"
	want, _ := decisionsOf(t, trace, s.Cluster, rule)
	r := startFixed(t, mixedCloud, rule)
	r.feed(trace, 1000)
	r.pass(30 * cluster.Day)
	r.expect("r0", catalog.Order{Type: "small"}, ledger.Admitted)

	var out bytes.Buffer
	must(0, history.Export(r.ctx, r.options.Store, &out, history.ExportOptions{}))
	if text := out.String(); strings.Contains(text, "\n=cmd") || strings.Count(text, "\nr0@") != 2 || strings.Count(text, "\n") != 1+601 {
		t.Fatalf("the export begins %.300s", text)
	}
	read, _, err := ingest.ReadFrom(r.ctx, "export.csv", &out, s, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	got, _ := decisionsOf(t, read, s.Cluster, rule)
	if !slices.Equal(got[:600], want) {
		t.Fatalf("the decisions on the %d rows differ", len(got))
	}
}

func TestOnlyTheBaselineItselfIsFreeOfTheTerms(t *testing.T) {
	s := scenarioOf(t, twoNodes+"headroom_nodes: 1\n")
	r := start(t, Options{Scenario: s})
	must(0, tell(r.ctx, r.Service, func(l *leader) error { return l.versions.Adopt(keepHalf(), versions.Learned, "it earns more") }))
	wantIntoHeadroom := func(want ledger.Status) {
		t.Helper()
		if got := must(r.Try(r.ctx, "try", catalog.Order{Type: "dear", Count: 3})); got.Status != want {
			t.Errorf("under version %d it is %s: %v", got.PolicyVersion, got.Status, got.Reasons)
		}
	}
	r.options.Policy = &policyfile.File{Training: policyfile.Training{Method: "admit-all"}, Scenario: s, Rule: &policy.AdmitAll{}}
	r.restart()
	wantIntoHeadroom(ledger.Rejected)
	r.options.Baseline = true
	r.restart()
	wantIntoHeadroom(ledger.Admitted)
	must(r.Pin(r.ctx, 2))
	wantIntoHeadroom(ledger.Rejected)
	must(r.Unpin(r.ctx))
	wantIntoHeadroom(ledger.Admitted)
}
