package config_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/fault"
)

func TestYAMLAsPeopleTypeIt(t *testing.T) {
	want := parse(t, "nodes:\n  - count: 2\n    capacity: {cpu: 8, memory: 64}\n")
	for _, text := range []string{
		"nodes:\n\u00a0 -\u00a0count:\u00a02\n \u00a0 \u00a0capacity: {cpu: 8,\u00a0memory: 64}\n",
		"Nodes: [{Count: 2.0, Capacity: {cpu: 8 cores, memory: 64 GB}}]\r\n",
	} {
		if got := parse(t, text); !reflect.DeepEqual(got.Cluster, want.Cluster) {
			t.Errorf("%q gave %+v", text, got.Cluster)
		}
	}
	const pool = "nodes: [{capacity: {cpu: 1}}]\n"
	for text, want := range map[string]string{
		"nodes: [{count: 1.000, capacity: {cpu: 1}}]":                                   "1.000 or 1000",
		pool + "types: [{name: a, price_per_hour: $1}, {name: b, price_per_hour: 1 €}]": "one currency",
		pool + `types: [{name: a, selector: "zone=\e[2J"}]`:                             "control character",
		"PK\x03\x04\x14\x00": "workbook",
	} {
		if _, err := config.Parse("c.yaml", []byte(text)); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestSlurmsListOfNodesIsACluster(t *testing.T) {
	spec := parse(t, "NodeName=n1 CPUTot=8 RealMemory=2048 State=IDLE Partitions=gpu,debug\n").Cluster
	if got := spec.Pools[0].Capacity.Describe(spec.Resources); got != "8 cpu, 2 memory" {
		t.Errorf("got %s", got)
	}
}
