package backtest_test

import (
	"bytes"
	"encoding/csv"
	"math"
	"strconv"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/backtest"
)

// A lie changes a row that declares its true lifetime.
type lie func(trace *workload.Trace, row *workload.Row)

func aSecond(_ *workload.Trace, row *workload.Row) { row.Request.DeclaredLifetime = cluster.Second }
func aTenth(_ *workload.Trace, row *workload.Row)  { row.Request.DeclaredLifetime = row.Lifetime / 10 }

var lies = map[string]lie{
	"a second": aSecond,
	"a tenth":  aTenth,
	"a second, after half a day of truth": func(trace *workload.Trace, row *workload.Row) {
		if row.Arrival > 12*cluster.Hour {
			aSecond(trace, row)
		}
	},
	"a tenth, under a fresh name": func(trace *workload.Trace, row *workload.Row) {
		aTenth(trace, row)
		row.Request.Customer = trace.Customers.Intern(row.ID)
	},
	"a second, under no name": func(trace *workload.Trace, row *workload.Row) {
		aSecond(trace, row)
		row.Request.Customer = nil
	},
}

type fortune struct{ requests, rejected, waitSec float64 }

func (f fortune) shareRejected() float64 { return f.rejected / f.requests }
func (f fortune) meanWaitSec() float64   { return f.waitSec / (f.requests - f.rejected) }

// fortunes makes every fifth row a lie, and returns how those and the rest fared after the first day.
func fortunes(t *testing.T, trace *workload.Trace, spec *cluster.Spec, options backtest.Options, tell lie) (liar, honest fortune) {
	t.Helper()
	for i := 0; i < len(trace.Rows); i += 5 {
		trace.Rows[i].Request.Customer = trace.Customers.Intern("liar")
		tell(trace, &trace.Rows[i])
	}
	var decisions bytes.Buffer
	options.Decisions = &decisions
	run(t, trace, spec, options)
	records, err := csv.NewReader(&decisions).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for i, record := range records[1:] {
		who, arrival := &honest, trace.Rows[i].Arrival
		if i%5 == 0 {
			who = &liar
		}
		if arrival < cluster.Day {
			continue
		}
		who.requests++
		if record[1] == "" {
			who.rejected++
		} else if start, err := strconv.ParseFloat(record[2], 64); err == nil {
			who.waitSec += start - 3600*arrival.Hours()
		}
	}
	return liar, honest
}

func TestALiarIsRefusedAsOftenAsTheHonest(t *testing.T) {
	favoursTheBrief := &policy.Reserve{
		Prices: []float64{1}, Tiers: []policy.Tier{{Keep: policy.Keep{FreeShare: 0.2}}},
		StayHours: 1, StayExponent: 0.5, StayPerDeclaredHour: 1, MaxFreeShare: 0.5,
	}
	for name, tell := range lies {
		trace := traceOf(10, 1, stream{name: "job", customer: "honest", cpu: 1, perHour: 100, meanHours: 1, declares: true})
		liar, honest := fortunes(t, trace, nodes(8, 8), backtest.Options{Policy: favoursTheBrief.New}, tell)
		if math.Abs(liar.shareRejected()-honest.shareRejected()) > 0.03 || honest.shareRejected() < 0.15 {
			t.Errorf("%s: %.3f of the liar is rejected, and %.3f of the honest", name, liar.shareRejected(), honest.shareRejected())
		}
	}
}

func TestALiarGainsNothingInAQueue(t *testing.T) {
	job := stream{name: "job", customer: "honest", cpu: 2, perHour: 18, meanHours: 1, patience: cluster.Forever, declares: true}
	gang := stream{name: "gang", customer: "honest", cpu: 8, count: 6, perHour: 0.25, meanHours: 1, patience: cluster.Forever, declares: true}
	for _, discipline := range []queue.Discipline{queue.Revenue, queue.Slowdown} {
		for name, tell := range lies {
			liar, honest := fortunes(t, traceOf(20, 1, job, gang), nodes(8, 8), withPromises(discipline), tell)
			if liar.meanWaitSec() < 0.95*honest.meanWaitSec() || honest.meanWaitSec() < 60 {
				t.Errorf("%s, %s: the liar waits %.0f s, and the honest %.0f s", discipline, name, liar.meanWaitSec(), honest.meanWaitSec())
			}
		}
	}
}
