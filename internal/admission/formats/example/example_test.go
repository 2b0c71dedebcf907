package example_test

import (
	"reflect"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/example"
)

func TestExampleIsOverloadedAndHasADailyCycle(t *testing.T) {
	scenario := example.Scenario()
	rows := example.Trace(scenario, example.Seed).Rows
	var cpuHours float64
	var byHour [24]int
	for i, row := range rows {
		cpuHours += row.Request.Demand[0].Float() * row.Lifetime.Hours()
		byHour[row.Arrival/cluster.Hour%24]++
		if i > 0 && row.Arrival < rows[i-1].Arrival {
			t.Fatalf("%s is out of order", row.ID)
		}
	}
	load := cpuHours / (rows[len(rows)-1].Arrival - rows[0].Arrival).Hours() / scenario.Cluster.Capacity()[0].Float()
	if len(rows) < 30_000 || len(rows) > 60_000 || load < 1.2 || load > 1.4 {
		t.Errorf("%d requests at a load of %.2f", len(rows), load)
	}
	if 2*byHour[14] < 3*byHour[2] {
		t.Errorf("arrivals by hour of the day: %v", byHour)
	}
}

func TestSeedDecidesTheTrace(t *testing.T) {
	scenario := example.Scenario()
	first := example.Trace(scenario, 1)
	if !reflect.DeepEqual(first, example.Trace(scenario, 1)) || reflect.DeepEqual(first, example.Trace(scenario, 2)) {
		t.Error("the trace is not a function of its seed")
	}
}

func TestATypeOfTheClusterFileMarksItsRequestsEvictable(t *testing.T) {
	scenario := example.Scenario()
	spot := cluster.Request{Type: &cluster.Name{Text: "spot-medium"}, Evictable: true}
	scenario.Types = []workload.Type{{Request: spot}}
	for _, row := range example.Trace(scenario, example.Seed).Rows {
		if r := row.Request; r.Evictable != (r.Type.Text == "spot-medium") || len(r.Demand) != 2 {
			t.Fatalf("%s of type %s: evictable %v, demand %v", row.ID, r.Type.Text, r.Evictable, r.Demand)
		}
	}
}
