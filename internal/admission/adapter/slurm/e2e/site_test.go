package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/testrun/slurmtest"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("/tmp", "usher-e2e")
	if err == nil {
		err = os.Chmod(dir, 0o755) // some tests run it as another user
	}
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "usher")
	code := 1
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../../../../cmd/usher").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "go build: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// A site has two GPU nodes and a CPU node. Its partitions differ by 5,000 points.
type site struct {
	*slurmtest.Cluster
	t *testing.T
}

const partitionStep = 5000

func newSite(t *testing.T) site {
	t.Helper()
	return site{t: t, Cluster: slurmtest.Start(t, slurmtest.Config{
		Nodes: []slurmtest.Node{
			{Name: "g1", CPUs: 4, MemoryMiB: 8000, GPUs: 2, GPUModel: "a100"},
			{Name: "g2", CPUs: 4, MemoryMiB: 8000, GPUs: 2, GPUModel: "v100"},
			{Name: "c1", CPUs: 4, MemoryMiB: 8000},
		},
		Lines: []string{
			"PartitionName=gpu Nodes=g[1-2] Default=YES MaxTime=600 PriorityJobFactor=1",
			"PartitionName=urgent Nodes=ALL MaxTime=600 PriorityJobFactor=2",
			"PriorityType=priority/multifactor", "PriorityWeightPartition=10000", "MaxArraySize=200000",
		},
	})}
}

// fill takes all the nodes until the job that it returns is cancelled.
func (s site) fill() string {
	s.t.Helper()
	id := s.Submit("sleep 600", "-p", "urgent", "-N", "3", "--exclusive", "-t", "20")
	s.Await("a full cluster", func() bool { return s.field(id, "State") == "RUNNING" })
	return id
}

func (s site) field(id, name string) string {
	return strings.TrimSpace(s.Run("squeue", "-h", "-t", "all", "-j", id, "-O", name+":100"))
}

func (s site) slurmCommand(home string, args ...string) *exec.Cmd {
	return s.Command(binary, home, append([]string{"slurm", "--interval", "0.2s"}, args...)...)
}

func (s site) start(home string, args ...string) *slurmtest.Usher {
	s.t.Helper()
	return s.Launch(s.slurmCommand(home, args...)).AwaitReady()
}

// call runs usher to its end, and checks its exit code and what it says.
func (s site) call(home string, wantCode int, want string, args ...string) {
	s.t.Helper()
	cmd := s.Command(binary, home, args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantCode || !strings.Contains(string(out), want) {
		s.t.Fatalf("usher %q exited with %d, not %d, or does not say %q:\n%s", args, cmd.ProcessState.ExitCode(), wantCode, want, out)
	}
}

// refuses checks that usher slurm exits with 2, and gives the cause and the fix.
func (s site) refuses(cmd *exec.Cmd, wants ...string) {
	s.t.Helper()
	u := s.Launch(cmd)
	code := u.Wait()
	for _, want := range wants {
		if code != 2 || !strings.Contains(u.Log(), want) {
			s.t.Fatalf("usher exited with %d, or does not say %q:\n%s", code, want, u.Log())
		}
	}
}

// asNobody drops the privileges of a command, and reports whether that is possible.
func asNobody(cmd *exec.Cmd) bool {
	const nobody = 65534
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return os.Getuid() == 0
}

// factors returns the site factors above or below 0 that sprio shows, by record.
func (s site) factors() map[string]int {
	factors := map[string]int{}
	for line := range strings.Lines(s.Run("sprio", "-h", "-o", "%i %S")) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] != "0" {
			factors[fields[0]], _ = strconv.Atoi(fields[1])
		}
	}
	return factors
}

func (s site) awaitFactors(ids ...string) {
	s.t.Helper()
	s.Await(fmt.Sprint("factors on ", ids), func() bool {
		factors := s.factors()
		for _, id := range ids {
			if factors[id] == 0 {
				return false
			}
		}
		return true
	})
}

func status(u *slurmtest.Usher) view.Status { return slurmtest.Get[view.Status](u, "/v1/status") }

func request(u *slurmtest.Usher, id string) view.Request {
	return slurmtest.Get[view.Request](u, "/v1/requests/"+id)
}

// awaitCycles returns once usher has seen all that has happened so far, and acted on it.
func (s site) awaitCycles(u *slurmtest.Usher) {
	s.t.Helper()
	// Each cycle has the full patience, since usher stretches its interval on a loaded machine.
	// The first answer sets the count, the cycle under way may have read the queue already, and the next has not.
	seen := int64(-1)
	for range 3 {
		s.Await("another cycle", func() bool {
			slurm := status(u).Slurm
			if slurm == nil || slurm.Cycles <= seen {
				return false
			}
			seen = slurm.Cycles
			return true
		})
	}
}

func (s site) stop(u *slurmtest.Usher) {
	s.t.Helper()
	if code := u.Stop(syscall.SIGTERM); code != 0 {
		s.t.Fatalf("a clean stop exited with %d:\n%s", code, u.Log())
	}
}

func (s site) cancelAll() {
	s.Run("scancel", "--me")
	s.Drain()
}
