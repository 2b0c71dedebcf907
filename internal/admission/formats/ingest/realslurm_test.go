package ingest_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/ingest/sacct"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/testrun"
	"github.com/usher/usher/internal/testrun/slurmtest"
)

// A run is when and where a job ran.
type run struct {
	start cluster.Millis
	pools []string // one for each node, sorted
}

var nodeNumber = regexp.MustCompile(`-?\d+$`)

// replayRuns replays a history under EASY backfilling, and returns each job's run.
func replayRuns(t *testing.T, trace *workload.Trace, spec *cluster.Spec) map[string]run {
	t.Helper()
	var decisions strings.Builder
	err := backtest.Adjustments{Patience: cluster.Forever}.Apply(trace)
	if err == nil {
		_, err = backtest.Run(t.Context(), trace, spec, backtest.Options{Policy: policy.AdmitAll{}.New, Discipline: queue.EASY, Decisions: &decisions})
	}
	if err != nil {
		t.Fatal(err)
	}
	runs := map[string]run{}
	for _, line := range strings.Split(strings.TrimSpace(decisions.String()), "\n")[1:] {
		cells := strings.Split(line, ",")
		nodes := slices.Sorted(strings.FieldsSeq(cells[1]))
		start, err := units.Duration(cells[2])
		if err != nil || len(slices.Compact(slices.Clone(nodes))) != len(nodes) {
			t.Fatalf("a job did not run, or had a node twice: %s", line)
		}
		runs[cells[0]] = run{start, poolsOf(nodes)}
	}
	return runs
}

func poolsOf(nodes []string) (pools []string) {
	for _, node := range nodes {
		pools = append(pools, nodeNumber.ReplaceAllString(node, ""))
	}
	slices.Sort(pools)
	return pools
}

// In each story a job must wait for another, for one of Slurm's reasons, though a careless replay would find it room.
// The stories have nodes of their own, so that the order in which Slurm takes them does not matter.
func TestTheReplayAgreesWithARealSlurmJobByJob(t *testing.T) {
	testrun.Long(t)
	t.Parallel()
	node := func(name, features, model string, gpus int) slurmtest.Node {
		return slurmtest.Node{Name: name, Features: features, GPUModel: model, CPUs: 4, MemoryMiB: 8000, GPUs: gpus}
	}
	slurm := slurmtest.Start(t, slurmtest.Config{
		Nodes: []slurmtest.Node{
			node("pair1", "", "", 0), node("pair2", "", "", 0), node("intel1", "intel", "", 0), node("amd1", "amd,epyc", "", 0),
			node("ampere1", "", "a100", 4), node("ampere2", "", "a100", 4), node("volta1", "", "v100", 4),
		},
		Lines: []string{
			"PartitionName=pair Nodes=pair[1-2]", "PartitionName=cpu Nodes=intel1,amd1 Default=YES",
			"PartitionName=gpu Nodes=ampere[1-2],volta1", "PartitionName=all Nodes=ALL",
		},
	})
	const long, brief = "sleep 12", "sleep 1"
	waitsFor := map[string]string{}
	behind := func(first, second string) {
		id := slurm.Submit(long, strings.Fields(first)...)
		slurm.Await("job "+id, func() bool { return slurm.Run("squeue", "--noheader", "--jobs", id, "--states", "pending") == "" })
		waitsFor[slurm.Submit(brief, strings.Fields(strings.ReplaceAll(second, "FIRST", id))...)] = id
	}
	behind("-p pair -n4 -N1", "-p pair -N2")
	behind("-C amd -n4", "-C amd|epyc -n4")
	behind("-p gpu --gres gpu:v100:4", "-p gpu --gres gpu:v100:4")
	behind("-p gpu -N2 --gpus a100:7", "-p gpu --gres gpu:a100:2")
	behind("-C intel", "-C intel --dependency afterany:FIRST")
	slurm.Drain()
	slurm.Submit(brief, "-p", "all", "-N7", "--exclusive")
	slurm.Drain()
	slurm.Submit(brief, "-C", "amd", ":", "-p", "gpu", "--gres", "gpu:v100:2")
	slurm.Submit(brief, "-C", "intel", "--array", "1-2%1")
	slurm.AwaitAccounts(15)

	nodes, sacctOf := slurm.Run("scontrol", "show", "nodes"), func(options ...string) string {
		return slurm.Run("sacct", append([]string{"-a", "-X", "-D", "-S", "now-1hour"}, options...)...)
	}
	realPools := map[string][]string{}
	for line := range strings.Lines(sacctOf("-P", "--noheader", "--format", "JobID,NodeList")) {
		id, list, _ := strings.Cut(strings.TrimSpace(line), "|")
		id, _, _ = strings.Cut(id, "+")
		realPools[id] = append(realPools[id], strings.Fields(slurm.Run("scontrol", "show", "hostnames", list))...)
	}
	for _, export := range []string{sacctOf("-P", "--noconvert", "--format", sacct.ExportFields), sacctOf("--json")} {
		trace, summary := mustRead(t, export, nodes, ingest.Options{})
		runs, ends := replayRuns(t, trace, scenarioOf(t, nodes).Cluster), map[string]cluster.Millis{}
		if len(runs) != 14 {
			t.Fatalf("%s: replayed %d jobs of\n%s", summary.Format, len(runs), export)
		}
		for _, row := range trace.Rows {
			got, due := runs[row.ID], max(row.Arrival, ends[waitsFor[row.ID]])
			ends[row.ID] = got.start + row.Lifetime
			if want := poolsOf(realPools[row.ID]); !slices.Equal(got.pools, want) {
				t.Errorf("%s: job %s ran on %v, and in the replay on %v", summary.Format, row.ID, want, got.pools)
			}
			// Slurm takes a moment to start a job, and a loaded machine longer, so the replay may be early but never late.
			if really := row.Arrival + row.RecordedWait; got.start != due || got.start > really {
				t.Errorf("%s: job %s started at %d, and in the replay at %d; want %d", summary.Format, row.ID, really, got.start, due)
			}
			t.Logf("%s: job %s waited %d ms, and in the replay %d", summary.Format, row.ID, row.RecordedWait, got.start-row.Arrival)
		}
	}
}
