package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/testrun"
)

// labNodes and labJobs are cut down from a test cluster under Slurm 22.05.
const (
	labNodes = `NodeName=a100-1 CPUTot=16 AvailableFeatures=(null) Gres=gpu:a100:4 RealMemory=64000 Partitions=gpu,all
NodeName=a100-2 CPUTot=16 AvailableFeatures=(null) Gres=gpu:a100:4 RealMemory=64000 Partitions=gpu,all
NodeName=intel1 CPUTot=16 AvailableFeatures=intel,ib Gres=(null) RealMemory=64000 Partitions=cpu,all
NodeName=amd1 CPUTot=16 AvailableFeatures=amd,ib Gres=(null) RealMemory=64000 Partitions=cpu,all
NodeName=v100-1 CPUTot=16 AvailableFeatures=(null) Gres=gpu:v100:4 RealMemory=64000 Partitions=gpu,all
`
	labHeader = "JobID|Partition|Submit|Eligible|Start|ElapsedRaw|Timelimit|Constraints|Reason|ReqTRES|AllocTRES\n"
	labJobs   = labHeader + `1|all|1700000100|1700000100|1700000100|5|365-00:00:00||None||cpu=80,gres/gpu:a100=8,gres/gpu:v100=4,gres/gpu=12,mem=80000M,node=5
2|gpu|1700000200|1700000200|1700000200|5|01:00||None|cpu=2,gres/gpu=5|cpu=2,gres/gpu:a100=5,gres/gpu=5,mem=2000M,node=2
3+0|cpu|1700000300|1700000300|1700000300|5|01:00|amd|None||cpu=1,mem=1000M,node=1
3+1|gpu|1700000300|1700000300|1700000300|5|01:00||None||cpu=1,gres/gpu:v100=2,gres/gpu=2,mem=1000M,node=1
4|cpu|1700000400|1700000450|1700000460|5|01:00|(intel|amd)&ib|Licenses||cpu=3,mem=2000M,node=2
5|cpu|1700000500|1700000500|1700000500|5|01:00|power9|None||cpu=16,mem=62.51G,node=1
`
)

// describe writes each set of a row as "2 x 16 cpu, 4 gpu on a100", with the pools that it fits.
func describe(row workload.Row, spec *cluster.Spec) string {
	var sets []string
	for k := range row.Request.SetCount() {
		set, pools := row.Request.Set(k), ""
		for _, pool := range spec.Pools {
			if pool.Accepts(set) {
				pools += " " + pool.Name
			}
		}
		sets = append(sets, fmt.Sprintf("%d x %s on%s", set.Count, set.Demand.Describe(spec.Resources), pools))
	}
	return strings.Join(sets, "; ")
}

func TestAJobKeepsSlurmsMeaning(t *testing.T) {
	trace, summary := mustRead(t, labJobs, labNodes, ingest.Options{})
	for i, want := range []string{
		"3 x 16 cpu, 15.625 memory, 4 gpu on a100 v100; 2 x 16 cpu, 15.625 memory on a100 intel amd v100",
		"1 x 1 cpu, 0.9765625 memory, 3 gpu on a100 v100; 1 x 1 cpu, 0.9765625 memory, 2 gpu on a100 v100",
		"1 x 1 cpu, 0.9765625 memory on amd; 1 x 1 cpu, 0.9765625 memory, 2 gpu on v100",
		"1 x 2 cpu, 0.9765625 memory on intel amd; 1 x 1 cpu, 0.9765625 memory on intel amd",
		"1 x 16 cpu, 62.5 memory on intel amd",
	} {
		row := trace.Rows[i]
		if got := describe(row, scenarioOf(t, labNodes).Cluster); got != want || (row.Request.Spread == cluster.ByNode) != (row.Request.Count > 1) {
			t.Errorf("job %s is\n%s, spread by %q; want\n%s", row.ID, got, row.Request.Spread, want)
		}
	}
	if unlimited, held := trace.Rows[0], trace.Rows[3]; unlimited.Request.DeclaredLifetime != 0 || held.Arrival != 1700000450_000 || held.RecordedWait != 10_000 {
		t.Errorf("got %+v and %+v", unlimited, held)
	}
	if len(summary.Notices) != 1 {
		t.Fatalf("got the notices %q", summary.Notices)
	}
	mustHave(t, summary.Notices[0], []string{"2 of 5 jobs (40%)", "licences: 1", `features "power9", which no pool has: 1`})
}

func TestWhatAnExportCannotShowGetsOneNoticeWithItsShare(t *testing.T) {
	_, summary := mustRead(t, "JobID|Submit|Start|ElapsedRaw|AllocTRES\n1|100|100|9|cpu=1\n2|100|110|9|cpu=1\n", "", ingest.Options{})
	mustHave(t, strings.Join(summary.Notices, "\n"), []string{"1 of 2 jobs (50%) that waited", "licences and QOS", "Eligible,Constraints,Reason"})
}

func TestAConvertedHistoryReadsAsTheOriginalDoes(t *testing.T) {
	for _, text := range []string{labJobs, pbsLog, json2405} {
		direct, _ := mustRead(t, text, labNodes, ingest.Options{})
		for _, nodes := range []string{"", labNodes} {
			again, _ := mustRead(t, written(mustRead(t, text, nodes, ingest.Options{KeepStrays: true})), labNodes, ingest.Options{})
			if got, want := written(again, reading.Summary{}), written(direct, reading.Summary{}); got != want {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		}
	}
}

// json2205 is as Slurm 22.05 writes a job, less the fields that are not read. json2405 is the same from 23.11 on.
const (
	json2205 = `{"meta": {"Slurm": {"release": "22.05.8"}}, "errors": [], "jobs": [
{"account": "vision", "job_id": 8, "array": {"job_id": 2, "task_id": 0}, "het": {"job_id": 0, "job_offset": null}, "partition": "gpu", "user": "u",
 "time": {"elapsed": 9, "eligible": 1798598440, "end": 1798598451, "start": 1798598442, "submission": 1798598438, "limit": 5},
 "reservation": {"id": 0, "name": 0}, "state": {"current": "COMPLETED", "reason": "None"}, "tres": {
  "allocated": [{"type": "cpu", "name": null, "count": 4}, {"type": "mem", "name": null, "count": 2048}, {"type": "energy", "name": null, "count": null},
   {"type": "node", "name": null, "count": 2}, {"type": "gres", "name": "gpu", "count": 2}, {"type": "gres", "name": "gpu:a100", "count": 2}],
  "requested": [{"type": "cpu", "name": null, "count": 4}, {"type": "gres", "name": "gpu:a100", "count": 2}]}},
{"job_id": 9, "time": {"elapsed": 0, "eligible": 0, "end": 0, "start": 0, "submission": 1798598438, "limit": null}, "state": {"current": "PENDING"}}]}`
	json2405 = `{"jobs": [
{"account": "vision", "job_id": 8, "array": {"job_id": 2, "task_id": {"set": true, "infinite": false, "number": 0}},
 "het": {"job_id": 0, "job_offset": {"set": false, "infinite": false, "number": 0}}, "partition": "gpu", "user": "u", "licenses": "",
 "time": {"elapsed": 9, "eligible": 1798598440, "end": 1798598451, "start": 1798598442, "submission": 1798598438,
  "limit": {"set": true, "infinite": false, "number": 5}},
 "reservation": {"id": 0, "name": ""}, "state": {"current": ["COMPLETED"], "reason": "None"}, "tres": {
  "allocated": [{"type": "cpu", "name": "", "count": 4}, {"type": "mem", "name": "", "count": 2048}, {"type": "energy", "name": "", "count": -2},
   {"type": "node", "name": "", "count": 2}, {"type": "gres", "name": "gpu", "count": 2}, {"type": "gres", "name": "gpu:a100", "count": 2}],
  "requested": [{"type": "cpu", "name": "", "count": 4}, {"type": "gres", "name": "gpu:a100", "count": 2}]}},
{"job_id": 9, "time": {"elapsed": 0, "start": 0, "submission": 1798598438, "limit": {"set": false, "infinite": true, "number": 0}},
 "state": {"current": ["PENDING"]}}], "meta": {"slurm": {"release": "24.05.4"}}, "errors": [], "warnings": []}`
)

func TestSacctsJSONOfEachRelease(t *testing.T) {
	const want = "id,arrival,lifetime,type,cpu,memory,gpu,customer,count,declared_lifetime,recorded_wait,spread,recorded_constraints\n" +
		"2_0,1798598440,9,2x2cpu-1GiB-1gpu,2,1,1,vision,2,300,2,node,partition=gpu model=a100\n"
	tell(t, []story{
		{name: "22.05", text: json2205, want: want, says: []string{"as sacct-json", "never ran: 1"}},
		{name: "24.05", text: json2405, want: want, says: []string{"never ran: 1"}},
		{name: "--from sacct", text: json2405, opts: ingest.Options{From: "sacct"}, want: want},
		{name: "cut off", text: json2405[:400], fault: []string{"cut off"}},
	})
}

func TestSinfoAsAClusterNamesTheCommandToUse(t *testing.T) {
	for _, text := range []string{
		"PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\ncpu*  up  1:00:00  1  mix cpu1\n",
		"Wed Dec 30 01:32:28 2026\nNODELIST   NODES PARTITION  STATE CPUS\ncpu1  1  cpu*  idle 16\n",
	} {
		if _, err := config.Parse("f", []byte(text)); !fault.IsInput(err) || !strings.Contains(err.Error(), "scontrol show nodes") {
			t.Errorf("got %v", err)
		}
	}
}

// Whatever nodes a job had, and whatever it had of each, the totals that Slurm records must fit the cluster again.
func TestAJobThatRanIsNeverTooLarge(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		var nodes strings.Builder
		var cpus, memory, gpus, count int
		for pool := range rapid.IntRange(1, 4).Draw(t, "pools") {
			cores, gib := rapid.SampledFrom([]int{8, 16, 64}).Draw(t, "cores"), rapid.SampledFrom([]int{32, 256}).Draw(t, "memory")
			devices := rapid.SampledFrom([]int{0, 2, 8}).Draw(t, "gpus")
			for node := range rapid.IntRange(2, 4).Draw(t, "nodes") {
				fmt.Fprintf(&nodes, "NodeName=p%dn%d CPUTot=%d Gres=gpu:%d RealMemory=%d Partitions=all\n", pool, node, cores, devices, gib<<10)
				if count == 0 || rapid.Bool().Draw(t, "used") {
					part := func(least, most int) int {
						return rapid.SampledFrom([]int{least, most / 2, most, most}).Draw(t, "part")
					}
					cpus, memory, gpus, count = cpus+part(1, cores), memory+part(1, gib), gpus+part(0, devices), count+1
				}
			}
		}
		scenario, err := config.Parse("nodes", []byte(nodes.String()))
		if err != nil {
			t.Fatal(err)
		}
		text := fmt.Sprintf("JobID|Partition|Submit|ElapsedRaw|AllocTRES\n1|all|100|9|cpu=%d,mem=%dG,gres/gpu=%d,node=%d\n", cpus, memory, gpus, count)
		trace, _, err := ingest.ReadFrom(t.Context(), "f", strings.NewReader(text), scenario, ingest.Options{})
		if err != nil {
			t.Fatal(err)
		}
		result, err := backtest.Run(t.Context(), trace, scenario.Cluster, backtest.Options{Policy: policy.AdmitAll{}.New})
		if err != nil || result.Admitted != 1 {
			t.Fatalf("%s on\n%sbecame %s: %v", text, &nodes, describe(trace.Rows[0], scenario.Cluster), err)
		}
	})
}
