package model

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/admission/live/catalog"
)

func config(settings string) commands.Config {
	return commands.Config(strings.NewReplacer("=", " = ", " ", "\n").Replace(settings))
}

func siteWith(t testing.TB, settings string, tables ...string) *Site {
	t.Helper()
	s := &Site{Config: config("PriorityType=priority/multifactor " + settings), Settings: &scontrol.Settings{}}
	for _, text := range append(tables, string(s.Config)) {
		if err := s.Settings.ReadConfig("test", strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestTheDefaultCapOutweighsNoPartitionOrQOS(t *testing.T) {
	for settings, want := range map[string]int64{
		"": 10_000,
		"PriorityWeightFairShare=50000 PriorityWeightAge=2000":                           52_000,
		"PriorityWeightFairShare=50000 PriorityWeightPartition=1000":                     99,
		"PriorityWeightFairShare=50000 PriorityWeightQOS=10000":                          4999,
		"PriorityWeightFairShare=700 PriorityWeightQOS=10000":                            700,
		"PriorityWeightFairShare=3000 PriorityWeightAge=1000 PriorityWeightQOS=10000":    999,
		"PriorityWeightQOS=100 PriorityWeightPartition=100000":                           49,
		"PriorityWeightPartition=1000 PriorityFlags=CALCULATE_RUNNING,NO_NORMAL_PART":    999,
		"PriorityWeightPartition=1000 PriorityWeightQOS=2 PriorityFlags=NO_NORMAL_ALL":   99,
		"PriorityWeightPartition=1":                                                      0,
		"PriorityWeightFairShare=4000000000 PriorityWeightAge=1 PriorityWeightAssoc=100": MaxCap,
	} {
		s := siteWith(t, settings, "Name|Priority\nlow|0\nnormal|50\nalso|50\nhigh|100",
			"PartitionName=a PriorityJobFactor=1\nPartitionName=b PriorityJobFactor=2\nPartitionName=c PriorityJobFactor=10")
		if got, why := s.DefaultCap(); got != want {
			t.Errorf("%s: the cap is %d (%s), not %d", settings, got, why, want)
		}
	}
}

func TestAJobGoesWhereSlurmCouldPutIt(t *testing.T) {
	s := &Site{Config: config("SelectTypeParameters=CR_CORE"), Nodes: []scontrol.Node{
		{Name: "c", CPUs: 8, Partitions: "all cpu", Features: "avx"},
		{Name: "a", CPUs: 32, GPUs: 4, GPUModels: "a100", Partitions: "all gpu", Features: "avx ib"},
		{Name: "v", CPUs: 16, GPUs: 2, GPUModels: "v100", Partitions: "all gpu", Features: "ib"},
	}}
	for ask, want := range map[commands.Ask]string{
		{Partitions: "all", MemoryMiB: 1 << 30}:        "cav", // this Slurm does not count memory
		{Partitions: "cpu,gpu", GPUs: 1}:               "av",
		{Partitions: "gpu", GPUs: 1, GPUModel: "v100"}: "v",
		{Partitions: "all", Features: "avx&ib"}:        "a",
		{Partitions: "all", Features: "avx|sse"}:       "ca",
		{Partitions: "gpu", Features: "[avx*1&ib*1]"}:  "av",
		{Partitions: "all", Nodes: 2, CPUs: 32}:        "av",
	} {
		r, got := NewTranslator(s).Request(&commands.Job{Ask: ask}), ""
		for _, pool := range s.Spec(nil).Pools {
			if pool.Accepts(r) {
				got += pool.NodeNames[0]
			}
		}
		if got != want {
			t.Errorf("%+v fits %q, not %q", ask, got, want)
		}
	}
	r := NewTranslator(s).Request(&commands.Job{Name: strings.Repeat("é\n\xff", 200), Ask: commands.Ask{Partitions: "gpu", Exclusive: true}})
	if err := catalog.CheckText("name", r.JobName.Text, catalog.MaxNameBytes); err != nil || r.Demand[cpu] != 16*cluster.Unit {
		t.Errorf("an exclusive job with an odd name asks for %v: %v", r.Demand, err)
	}
}

func TestNodesAreClosedWhileTheyAreReserved(t *testing.T) {
	s := &Site{
		Partitions: map[string]commands.Partition{"up": {Up: true}, "down": {}},
		Nodes: []scontrol.Node{
			{Name: "a", CPUs: 8, Partitions: "down up", Open: true}, {Name: "b", CPUs: 8, Partitions: "up", Open: true},
			{Name: "c", CPUs: 8, Partitions: "down", Open: true},
		},
		Reservations: []commands.Reservation{{From: 10, To: 20, Nodes: []string{"a"}, CPUs: 8}, {From: 0, To: 99, Nodes: []string{"b"}, CPUs: 1}},
	}
	for now, want := range map[cluster.Millis]bool{9: false, 10: true, 20: false} {
		if closed := s.Closed(now); closed["a"] != want || closed["b"] || !closed["c"] {
			t.Errorf("at %d these are closed: %v", now, closed)
		}
	}
}
