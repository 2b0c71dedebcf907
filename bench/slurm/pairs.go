package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/testrun/slurmtest"
)

// Fair share leads, as in Slurm's own example. The times are shortened to suit jobs of seconds.
var weights = []string{
	"PriorityWeightFairShare=10000", "PriorityWeightAge=1000", "PriorityWeightJobSize=1000",
	"PriorityCalcPeriod=1", "PriorityDecayHalfLife=10", "PriorityMaxAge=10",
}

// Clusters start one at a time, since databases that start together share a temporary folder, and two could take the same free port.
var starting sync.Mutex

func startCluster(s *scope, lines ...string) *slurmtest.Cluster {
	config := slurmtest.Config{Lines: append([]string{
		"PartitionName=gpu Nodes=ALL Default=YES MaxTime=60", "PriorityType=priority/multifactor", "AccountingStorageEnforce=associations",
	}, lines...)}
	for i := range nodes {
		config.Nodes = append(config.Nodes, slurmtest.Node{
			Name: "n" + strconv.Itoa(i), CPUs: gpusPerNode * cpusPerGPU, MemoryMiB: 64000, GPUs: gpusPerNode, GPUModel: "a100",
		})
	}
	starting.Lock()
	defer starting.Unlock()
	c, list := slurmtest.Start(s, config), strings.Join(accounts, ",")
	c.Run("sacctmgr", "--immediate", "add", "account", list)
	c.Run("sacctmgr", "--immediate", "add", "user", kit.Must(user.Current()).Username, "account="+list)
	c.Await("the accounts", func() bool {
		_, err := c.Try("sbatch", "--test-only", "--account", accounts[len(accounts)-1], "--wrap", "true")
		return err == nil
	})
	return c
}

func submit(c *slurmtest.Cluster, j job) string {
	return c.Submit(fmt.Sprint("sleep ", j.runTime.Seconds()), "--account", j.account, "--job-name", j.name, "--time", strconv.Itoa(j.limitMinutes),
		"--nodes", strconv.Itoa(j.nodes), "--gres", "gpu:"+strconv.Itoa(j.gpusPerNode), "--cpus-per-task", strconv.Itoa(j.gpusPerNode*cpusPerGPU))
}

// An outcome is what sacct says of one run, and what its usher said at the end.
type outcome struct {
	slowdown, meanWait, wideP99 float64
	// load is the share of the GPUs that jobs held while jobs kept arriving.
	load   float64
	status view.Status
}

// run plays a stream on a cluster of its own. The cluster that usher does not steer has one in shadow mode.
func run(s *scope, seed int, steered bool) outcome {
	var lines []string
	if *fairShare {
		lines = weights
	}
	c, args := startCluster(s, lines...), []string{"slurm"}
	if !steered {
		args = append(args, "--shadow")
	}
	usher := c.Launch(c.Command(*binary, c.Folder(), args...)).AwaitReady()
	jobs, began := stream(seed, *span, *backlog), time.Now()
	byID := map[string]job{}
	for _, j := range jobs {
		time.Sleep(time.Until(began.Add(j.arrival)))
		byID[submit(c, j)] = j
	}
	for c.Run("squeue", "--noheader") != "" {
		time.Sleep(2 * time.Second)
	}
	c.AwaitAccounts(len(jobs))
	o := summarise(c.Run("sacct", "-a", "-X", "-n", "-P", "-S", "now-1day", "--format", "JobID,Submit,Start,End,State"), byID, began)
	log.Printf("stream %d, steered %t: slowdown %.2f, mean wait %.0f s, tail %.0f s, load %.2f", seed, steered, o.slowdown, o.meanWait, o.wideP99, o.load)
	// usher rests between its simulations, for minutes on a loaded machine.
	for deadline := time.Now().Add(15 * time.Minute); o.status.Slurm == nil || o.status.Slurm.Prediction == nil ||
		o.status.Slurm.Prediction.Jobs < len(jobs); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			s.Fatalf("usher made no prediction from all the jobs")
		}
		o.status = slurmtest.Get[view.Status](usher, "/v1/status")
	}
	if code := usher.Stop(syscall.SIGTERM); code != 0 {
		s.Fatalf("usher exited with %d", code)
	}
	if *keep != "" {
		name := filepath.Join(*keep, fmt.Sprintf("seed%d-steered-%t", seed, steered))
		history := c.Run("sacct", "-a", "-X", "-P", "-S", "now-1day", "--format", "JobID,JobName,User,Account,Partition,State,Submit,Eligible,Start,End,Timelimit,AllocTRES")
		kit.Check(errors.Join(os.WriteFile(name+".txt", []byte(history), 0o600), os.WriteFile(name+".log", []byte(usher.Log()), 0o600)))
	}
	return o
}

// summarise takes the waits from Slurm's accounting, and uses none of usher's code.
func summarise(accounting string, byID map[string]job, began time.Time) (o outcome) {
	var widths []int
	for _, j := range byID {
		widths = append(widths, j.nodes*j.gpusPerNode)
	}
	slices.Sort(widths)
	wide, count := widths[len(widths)*9/10], float64(len(byID))
	var wideWaits []float64
	for line := range strings.Lines(accounting) {
		cells := strings.Split(strings.TrimSpace(line), "|")
		if cells[4] != "COMPLETED" {
			panic("a job did not complete: " + line)
		}
		at := func(i int) float64 { return float64(kit.Must(time.Parse("2006-01-02T15:04:05", cells[i])).Unix()) }
		wait, runTime := at(2)-at(1), at(3)-at(2)
		o.slowdown += max(1, (wait+runTime)/max(runTime, 10)) / count
		o.meanWait += wait / count
		gpus, end := byID[cells[0]].nodes*byID[cells[0]].gpusPerNode, float64(began.Add(*span).Unix())
		o.load += float64(gpus) * (min(at(3), end) - min(at(2), end)) / (nodes * gpusPerNode * span.Seconds())
		if gpus >= wide {
			wideWaits = append(wideWaits, wait)
		}
	}
	slices.Sort(wideWaits)
	o.wideP99 = wideWaits[int(math.Ceil(0.99*float64(len(wideWaits))))-1]
	return o
}

func printPairs() {
	outcomes, failures := make([][2]outcome, *pairs), make([]error, 2**pairs)
	var runs sync.WaitGroup
	for i := range failures {
		runs.Go(func() {
			failures[i] = within(func(s *scope) { outcomes[i/2][i%2] = run(s, *firstSeed+i/2, i%2 == 1) })
		})
	}
	runs.Wait()
	kit.Header("Stream", "Jobs", "Slurm's load", "Slowdown, Slurm", "With usher", "Change", "Shadow's prediction", "Mean wait, s", "Widest tenth's 99% wait, s", "Ratio", "Updates")
	var sum [2]outcome
	var predicted [2]float64
	row := func(name string, jobs int, alone, with outcome, prediction float64, writes int64) {
		kit.Row("%s | %d | %.0f%% | %.2f | %.2f | %+.0f%% | %+.0f%% | %.0f → %.0f | %.0f → %.0f | %.2f | %d", name, jobs, 100*alone.load, alone.slowdown, with.slowdown,
			100*(with.slowdown/alone.slowdown-1), 100*prediction, alone.meanWait, with.meanWait, alone.wideP99, with.wideP99, with.wideP99/alone.wideP99, writes)
	}
	var jobs int
	var writes int64
	for i, pair := range outcomes {
		if failures[2*i] != nil || failures[2*i+1] != nil {
			continue
		}
		p := pair[0].status.Slurm.Prediction
		row(strconv.Itoa(*firstSeed+i), p.Jobs, pair[0], pair[1], p.SlowdownChange, pair[1].status.Slurm.Writes)
		for side, o := range pair {
			sum[side].slowdown += o.slowdown / float64(*pairs)
			sum[side].load += o.load / float64(*pairs)
			sum[side].meanWait += o.meanWait / float64(*pairs)
			sum[side].wideP99 += o.wideP99 / float64(*pairs)
		}
		predicted[0], predicted[1] = predicted[0]+p.Alone.MeanSlowdown, predicted[1]+p.WithUsher.MeanSlowdown
		jobs, writes = jobs+p.Jobs, writes+pair[1].status.Slurm.Writes
	}
	kit.Check(errors.Join(failures...))
	row("Mean", jobs / *pairs, sum[0], sum[1], predicted[1]/predicted[0]-1, writes/int64(*pairs))
	if *pairs > 1 {
		differences := make([]float64, *pairs)
		for i, pair := range outcomes {
			differences[i] = (pair[1].slowdown - pair[0].slowdown) / sum[0].slowdown
		}
		n := float64(*pairs)
		margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdErr(stat.StdDev(differences, nil), n)
		fmt.Fprintf(os.Stdout, "\nThe mean change is known to within %.0f points, at 95%%.\n", 100*margin)
	}
}
