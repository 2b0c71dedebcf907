package policy_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/scheduler/schedulertest"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/testrun"
)

func measuredSubject() policy.Subject {
	request := func(index int, name string, cores cluster.Amount, count int) cluster.Request {
		return cluster.Request{Type: &cluster.Name{Index: index, Text: name}, Demand: cluster.Vector{cores * cluster.Unit}, PricePerHour: 1, Count: count}
	}
	return policy.Subject{
		Cluster: &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "n", Count: 3, Capacity: cluster.Vector{4 * cluster.Unit}}}},
		Types:   []cluster.Request{request(0, "small", 1, 1), request(1, "large", 4, 1), request(2, "unknown", 1, 2)},
	}
}

// measuredRule reads the fields of a rule, after a Frame that knows small and large.
func measuredRule(t *testing.T, rule policy.Rule, fields string) policy.Rule {
	t.Helper()
	shape, _ := json.Marshal(measuredSubject().Types[1].Demand)
	text := `{"lifetime_hours": {"small": 2, "large": 2}, "shapes": {"large": ` + string(shape) + `}, ` + fields + `}`
	if err := json.Unmarshal([]byte(text), rule); err != nil {
		t.Fatal(err)
	}
	return rule
}

// Each of these keeps the last empty node, so eight small requests get in and the ninth does not.
func TestMeasuringRulesKeepTheLastSlot(t *testing.T) {
	for _, c := range []struct {
		rule                   policy.Rule
		fields, describes, why string
	}{
		{&policy.Basis{}, `"curves": [{"measure": "slots:large", "caps": [1], "cap_weights": [2.5]}]`,
			"Each slot for large that it takes: 2.5 for the last 1, otherwise 0.", "pay about 2 in 2 hours, and its room is worth 2.5"},
		{&policy.Aggregation{}, `"stay_hours": 4, "rents": [{"resource": "cpu", "per_hour": 0.5}],
			"levels": [{"measures": ["node-usage:1", "slots:large"], "step": 0.25, "top": 4, "weight": 0.5, "cells": {"1 0": -6}}]`,
			"0.5 for each cpu-hour", "its room is worth 2.5"},
		{&policy.Tree{}, `"types": {"small": {"measure": "slots:large", "then": {"refuse": true}, "else": {}}}`,
			"small: refuse if it would leave no slot for large.", "it would leave no slot for large"},
	} {
		s, rule := measuredSubject(), measuredRule(t, c.rule, c.fields)
		if err := rule.Check(s); err != nil || !strings.Contains(rule.Describe(s), c.describes) {
			t.Errorf("%v\n%s", err, rule.Describe(s))
		}
		driver, admitted := schedulertest.New(s.Cluster, rule.New(), nil), 0
		answer := driver.Ask(0, &s.Types[0])
		for ; answer.Verdict == cluster.Admitted; answer = driver.Ask(0, &s.Types[0]) {
			admitted++
		}
		if why := answer.Why; admitted != 8 || !strings.Contains(why, c.why) {
			t.Errorf("%T admitted %d, and then: %s", rule, admitted, why)
		}
		if d := driver.Try(0, &s.Types[2]); d.Verdict != cluster.Admitted {
			t.Errorf("%T: a type that it does not know was %v", rule, d.Verdict)
		}
	}
}

func TestDamagedMeasuringRulesAreCaught(t *testing.T) {
	level := func(fields string) string { return `"stay_hours": 1, "levels": [{` + fields + `}]` }
	for fields, rule := range map[string]policy.Rule{
		`"curves": [{"measure": "free:cpu", "caps": [1]}]`: &policy.Basis{},
		`"curves": [{"measure": "free:disk"}]`:             &policy.Basis{},
		`"curves": [{"measure": "running:unknown"}]`:       &policy.Basis{},
		`"curves": [{"measure": "slots:small"}]`:           &policy.Basis{},
		`"curves": [{"measure": "node-usage:0"}]`:          &policy.Basis{},
		`"levels": []`:                              &policy.Aggregation{},
		level(`"step": 1, "top": 1`):                &policy.Aggregation{},
		level(`"measures": ["fullness"], "top": 1`): &policy.Aggregation{},
		level(`"measures": ["fullness"], "step": 1, "top": 2, "points": [1]`): &policy.Aggregation{},
		`"types": {"small": null}`:                                        &policy.Tree{},
		`"types": {"small": {"measure": "fullness", "then": {}}}`:         &policy.Tree{},
		`"types": {"small": {"measure": "luck", "then": {}, "else": {}}}`: &policy.Tree{},
	} {
		if measuredRule(t, rule, fields).Check(measuredSubject()) == nil {
			t.Errorf("no fault found in %s", fields)
		}
	}
}

func TestAMeterForeseesWhatItThenReads(t *testing.T) {
	rule := measuredRule(t, &policy.Basis{}, `"curves": []`).(*policy.Basis)
	for _, m := range []policy.Measure{"running:small", "free:cpu", "booked:cpu", "slots:large", "node-usage:1", "fullness"} {
		rule.Curves = append(rule.Curves, policy.Curve{Measure: m})
	}
	testrun.Property(t, func(t *rapid.T) {
		s, v := measuredSubject(), rule.Valuer()
		driver := schedulertest.New(s.Cluster, v, nil)
		before, foreseen, after := make([]float64, len(v.Measures)), make([]float64, len(v.Measures)), make([]float64, len(v.Measures))
		for _, i := range rapid.SliceOf(rapid.IntRange(0, 2)).Draw(t, "types") {
			r := &s.Types[i]
			tried := driver.Try(0, r)
			if tried.Verdict != cluster.Admitted {
				continue
			}
			v.Read(driver.Fleet(), before)
			v.ReadAdmitted(driver.Fleet(), r, tried.Seats, before, foreseen)
			seats := driver.Ask(0, r).Seats
			if v.Read(driver.Fleet(), after); !slices.Equal(foreseen, after) {
				t.Fatalf("foresaw %v, and read %v", foreseen, after)
			}
			if v.ReadDeparted(driver.Fleet(), r, seats, foreseen); !slices.Equal(foreseen, before) {
				t.Fatalf("its departure would give %v, and before it came there was %v", foreseen, before)
			}
		}
	})
}
