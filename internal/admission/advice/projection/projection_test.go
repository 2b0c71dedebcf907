package projection

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/example"
	"github.com/usher/usher/internal/numeric"
)

func mustMake(t *testing.T, trace *workload.Trace, hours int) *Result {
	t.Helper()
	r, err := Make(t.Context(), trace, Options{Hours: hours})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// poisson draws 200 requests an hour, each for two copies of 2 cpu.
func poisson(span cluster.Millis, meanHours float64, types int) *workload.Trace {
	trace, random := &workload.Trace{Resources: []string{"cpu"}}, numeric.Seed(1).Random()
	for at := cluster.Millis(0); at < span; at += cluster.FromHours(random.ExpFloat64() / 200) {
		request := cluster.Request{Type: trace.Types.Intern(strconv.Itoa(random.IntN(types))), Demand: cluster.Vector{2 * cluster.Unit}, Count: 2}
		trace.Rows = append(trace.Rows, workload.Row{Arrival: at, Lifetime: cluster.FromHours(random.ExpFloat64() * meanHours), Request: request})
	}
	return trace
}

func TestMatchesTheQueueWithEndlessServers(t *testing.T) {
	const meanHours, spanHours = 30.0, 96.0 // a third of the requests outlast the trace
	r := mustMake(t, poisson(spanHours*cluster.Hour, meanHours, 1), 24)
	near := func(what string, got, want float64) {
		if !(math.Abs(got/want-1) < 0.04) {
			t.Errorf("%s is %g, want %g", what, got, want)
		}
	}
	near("the rate", r.Types[0].PerHour.Mean, 200)
	near("the mean lifetime", r.Types[0].MeanSec/3600, -meanHours*math.Expm1(-spanHours/meanHours))
	near("the median lifetime", *r.Types[0].MedianSec/3600, meanHours*math.Ln2)
	near("the demand", r.Types[0].Demand["cpu"], 4)
	for hour, load := range r.Resources[0].ByHour {
		near("the load", load, -200*4*meanHours*math.Expm1(-(spanHours+float64(hour)+1)/meanHours))
	}
}

func TestDoesNotSeeBeyondTheLastArrival(t *testing.T) {
	trace := poisson(cluster.Day, 10, 1)
	before := mustMake(t, trace, 6)
	for i := range trace.Rows {
		if row := &trace.Rows[i]; row.Arrival+row.Lifetime > before.Now {
			row.Lifetime *= 10
		}
	}
	if after := mustMake(t, trace, 6); after.Types[0].MeanSec != before.Types[0].MeanSec || !slices.Equal(after.Resources[0].ByHour, before.Resources[0].ByHour) {
		t.Error("lifetimes that had not ended changed the forecast")
	}
}

func TestIntervalsHoldWhatComes(t *testing.T) {
	var held, all, width float64
	for seed := range numeric.Seed(6) {
		trace := example.Trace(example.Scenario(), seed)
		rows := trace.Rows
		trace.Rows = rows[:len(rows)*(4+2*int(seed))/18]
		r := mustMake(t, trace, 24)
		came := map[string]float64{}
		for _, row := range rows[len(trace.Rows):] {
			if row.Arrival <= r.Now+cluster.Day {
				came[row.Request.Type.Text]++
			}
		}
		for _, typ := range r.Types {
			width += (typ.PerHour.High - typ.PerHour.Low) / typ.PerHour.Mean
			if all++; numeric.Within(typ.PerHour.Low, typ.PerHour.High, came[typ.Name]/24) {
				held++
			}
		}
	}
	if held < 0.85*all || width > all {
		t.Errorf("%.0f of %.0f intervals held, and were %.2f of the rate wide", held, all, width/all)
	}
}

func TestRareTypesAreForecastTogether(t *testing.T) {
	r := mustMake(t, poisson(cluster.Day, 1, 1500), 1)
	requests := 0
	for _, typ := range r.Types {
		requests += typ.Requests
	}
	if len(r.Types) != maxTypes+1 || r.Types[maxTypes].Name != Others || requests != r.Requests {
		t.Errorf("%d types have %d of %d requests", len(r.Types), requests, r.Requests)
	}
}

func TestRollScoresTheBaselines(t *testing.T) {
	h := Hourly{Types: []*cluster.Name{{}}, Counts: [][]float64{nil}}
	for hour := range 200 {
		h.Counts[0] = append(h.Counts[0], float64(1000+hour))
	}
	rolled, err := h.Roll(t.Context(), WarmUpHours, 1, 3)
	if e := rolled[0]; err != nil || e.LastValue != 2 || e.DailyNaive != 24 || e.WeeklyNaive != 168 || e.Forecasts != 150 || e.WeeklyHours != 90 {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestTheWeekStartsOnMonday(t *testing.T) {
	for dated, monday := range map[bool]cluster.Millis{false: 0, true: 4} {
		trace := poisson(28*cluster.Day, 1, 1)
		trace.Dated, trace.Rows = dated, slices.DeleteFunc(trace.Rows, func(row workload.Row) bool {
			return row.Arrival/cluster.Day%7 != monday && row.Arrival%4 != 0
		})
		if days := mustMake(t, trace, 1).Types[0].Pattern.ByDay; days[0] < 2*slices.Max(days[1:]) {
			t.Errorf("dated %v: busy Mondays give %v", dated, days)
		}
	}
}
