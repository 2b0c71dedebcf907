package commands

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// fake puts a script on the PATH in place of one of Slurm's commands, and returns its folder.
func fake(t *testing.T, name, script string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\ncd "+dir+"\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

const separator = "|SEP"

// row returns a line of squeue's for a pending job, with some fields changed.
func row(changes map[int]string) string {
	cells := strings.Split("7;7;N/A;N/A;N/A;PENDING;Priority;5;100;101;N/A;N/A;1-02:03:04;cpu=8,mem=62.50G,node=2,billing=8;N/A;N/A;N/A;8;OK;;a,b;normal;lab;ann;(null);(null);wrap", ";")
	for i, cell := range changes {
		cells[i] = cell
	}
	return strings.Join(cells, separator) + separator + "\n"
}

func readOne(t *testing.T, changes map[int]string) Job {
	t.Helper()
	jobs, err := readQueue(strings.NewReader(row(changes)), separator)
	if err != nil || len(jobs) != 1 {
		t.Fatalf("%v: got %+v, %v", changes, jobs, err)
	}
	return jobs[0]
}

func TestReadsAJob(t *testing.T) {
	want := Job{ID: "7", Record: "7", Reason: "Priority", Priority: 5, Submit: 100_000, Eligible: 101_000, Name: "wrap", Ask: Ask{
		Account: "lab", User: "ann", QOS: "normal", Partitions: "a,b", Nodes: 2, CPUs: 8, MemoryMiB: 64000,
		Limit: 26*cluster.Hour + 3*cluster.Minute + 4*cluster.Second,
	}}
	if got := readOne(t, nil); got != want {
		t.Errorf("got %+v", got)
	}
	if got := readOne(t, map[int]string{arrayField: "5", taskField: "0", limitField: "UNLIMITED"}); got.ID != "5_0" || got.Limit != 0 {
		t.Errorf("a task is %+v", got)
	}
	if got := readOne(t, map[int]string{hetJobField: "6", hetOffsetField: "1", limitField: "5:00"}); got.ID != "6+1" || got.Limit != 5*cluster.Minute {
		t.Errorf("a component is %+v", got)
	}
}

func TestGPUsAsEachVersionSpellsThem(t *testing.T) {
	for _, c := range []struct {
		field       int
		text, model string
		gpus        int64
	}{
		{perNodeField, "gres:gpu:a100:2", "a100", 4},
		{perNodeField, "gres/gpu:2080ti:1", "2080ti", 2},
		{perNodeField, "gres/tmp:10,gres/gpu:3", "", 6},
		{perNodeField, "gres/gpu:1g.5gb", "1g.5gb", 2},
		{perNodeField, "gres/gpu", "", 2},
		{perNodeField, "gres/gpumem:4", "", 0},
		{perJobField, "gres/gpu:h100=3", "h100", 3},
		{perTaskField, "cpu=1,gres/gpu=1", "", 8},
		{tresField, "cpu=8,node=2,gres/gpu:a100=5", "", 5},
	} {
		if got := readOne(t, map[int]string{c.field: c.text}); got.GPUs != c.gpus || got.GPUModel != c.model {
			t.Errorf("%s gives %d of %q", c.text, got.GPUs, got.GPUModel)
		}
	}
}

func TestOnlyAJobThatWaitsForRoomDoes(t *testing.T) {
	for reason, want := range map[string]bool{
		"Resources": true, "None": true, "ReqNodeNotAvail, Reserved for maintenance": true,
		"Dependency": false, "JobHeldUser": false, "QOSMaxGRESPerUser": false, "AssocGrpCpuLimit": false, "BeginTime": false, "AReasonOfTomorrow": false,
	} {
		if j := readOne(t, map[int]string{reasonField: reason}); j.WaitsForRoom() != want {
			t.Errorf("%s: want %v", reason, want)
		}
	}
	if j := readOne(t, map[int]string{priorityField: "0"}); j.WaitsForRoom() {
		t.Error("a priority of 0 is a hold")
	}
}

func FuzzANameStaysText(f *testing.F) {
	f.Add("a|b\n8|8|N/A|PENDING")
	f.Add("\n")
	f.Fuzz(func(t *testing.T, name string) {
		if strings.Contains(name, separator) {
			t.Skip()
		}
		jobs, err := readQueue(strings.NewReader(row(map[int]string{nameField: name})+row(nil)), separator)
		if err != nil || len(jobs) != 2 || jobs[0].Name != name || jobs[1].ID != "7" {
			t.Fatalf("got %+v, %v", jobs, err)
		}
	})
}

func FuzzTables(f *testing.F) {
	f.Add(row(nil))
	f.Add(strings.Repeat("1"+separator, 16))
	f.Fuzz(func(t *testing.T, text string) {
		jobs, err := readQueue(strings.NewReader(text), separator)
		if err != nil {
			jobs = nil
		}
		nextSteppedTasks(jobs)
		listsTask(text, len(text))
		_ = readHistory(strings.NewReader(text), separator, func(j Job) { jobs = append(jobs, j) })
		for _, j := range jobs {
			if !IsJobID(j.ID) || min(j.CPUs, j.MemoryMiB, int64(j.Limit), j.Nodes-1) < 0 {
				t.Fatalf("got %+v", j)
			}
		}
	})
}

func TestATableThatIsCutShortIsNoQueue(t *testing.T) {
	whole := row(nil)
	for _, text := range []string{whole[:len(whole)-2], whole[:5], "slurm_load_jobs error\n", row(map[int]string{recordField: "7 Priority=0"})} {
		if jobs, err := readQueue(strings.NewReader(text), separator); err == nil {
			t.Errorf("%q gives %+v", text, jobs)
		}
	}
}

func TestExpandHosts(t *testing.T) {
	got, err := ExpandHosts("gpu[08-10,7],r[1-2]n[1-2]-ib,login")
	if want := strings.Fields("gpu08 gpu09 gpu10 gpu7 r1n1-ib r1n2-ib r2n1-ib r2n2-ib login"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, list := range []string{"n[1-", "n[3-1]", "n[a]", "n[1-9999]x[1-9999]"} {
		if _, err := ExpandHosts(list); err == nil {
			t.Errorf("%s is taken", list)
		}
	}
}

func FuzzExpandHosts(f *testing.F) {
	f.Add("a[1-3,05]b,c")
	f.Fuzz(func(t *testing.T, list string) {
		names, _ := ExpandHosts(list)
		if len(names) > cluster.MaxNodes || slices.ContainsFunc(names, func(name string) bool { return name == "" || strings.Contains(name, "[") }) {
			t.Fatalf("got %.100q", names)
		}
	})
}

func TestUpdatesGoThroughOneScontrol(t *testing.T) {
	dir := fake(t, "scontrol", "cat >> sent; cat errors >&2; exit 1")
	set := func(stderr string, updates ...Update) error {
		if err := os.WriteFile(filepath.Join(dir, "errors"), []byte(stderr), 0o600); err != nil {
			t.Fatal(err)
		}
		return new(Client).SetSiteFactors(t.Context(), updates)
	}
	err := set("Invalid job id specified for job 3\n4_1-3: Job has already finished\n4_7: No error\n", Update{[]string{"3"}, 19}, Update{[]string{"4_7", "4_1", "4_3", "4_2"}, 0})
	if sent, _ := os.ReadFile(filepath.Join(dir, "sent")); err != nil || string(sent) != "update JobId=3 SiteFactor=19\nupdate JobId=4_[1-3,7] SiteFactor=0\n" {
		t.Errorf("sent %q, and got %v", sent, err)
	}
	if err := set("Invalid user id for job 3\n", Update{[]string{"3"}, 1}); !errors.Is(err, ErrDenied) {
		t.Errorf("without rights: %v", err)
	}
	if err := set("Job update not available right now, the DB index is being set, try again in a bit for job 3\n", Update{[]string{"3"}, 1}); !errors.Is(err, ErrBusy) {
		t.Errorf("while it is busy: %v", err)
	}
	if err := set("Unable to contact slurm controller (connect failure) for job 3\n", Update{[]string{"3"}, 1}); err == nil {
		t.Error("a lost update passes")
	}
	if err := set("Invalid job id\n", Update{[]string{"3\nhold 4"}, 1}); err == nil {
		t.Error("text passes for an id")
	}
}

func TestAHugeSteppedArrayGoesInArgumentsThatLinuxTakes(t *testing.T) {
	var ids, named []string
	for task := 0; task < 100_000; task += 2 {
		ids = append(ids, "7_"+strconv.Itoa(task))
	}
	for _, expression := range jobExpressions(ids) {
		if len(expression) >= 128<<10 {
			t.Fatalf("an expression has %d bytes", len(expression))
		}
		for task := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(expression, "7_["), "]"), ",") {
			named = append(named, "7_"+task)
		}
	}
	if !slices.Equal(named, ids) {
		t.Errorf("they name %d tasks of %d", len(named), len(ids))
	}
}

func TestTheTaskThatSqueueMayLeaveOutIsFound(t *testing.T) {
	var jobs []Job
	for id := range strings.FieldsSeq("1_1 1_3 1_5 2_1 2_2 3_0 3_5 4_1 4_3 4_4 5") {
		array, _, _ := taskOf(id)
		jobs = append(jobs, Job{ID: id, Record: array})
	}
	suspects := nextSteppedTasks(append(jobs, Job{ID: "3_10", Record: "9"}))
	if len(suspects) != 1 || suspects["1"].ID != "1_7" {
		t.Errorf("the suspects are %+v", suspects)
	}
	for list, want := range map[string]bool{"1-7:2": true, "1-7:2%3": true, "0,7": true, "5-9": true, "1-5:2%7": false, "0-8:2": false, "N/A": false} {
		if listsTask(list, 7) != want {
			t.Errorf("whether %s has 7 is not %t", list, want)
		}
	}
}

func TestCallsNeverOverlapAndAHungOneEnds(t *testing.T) {
	fake(t, "squeue", "mkdir busy || exit 1; sleep 0.05; rmdir busy")
	fake(t, "sprio", "sleep 600 & sleep 600")
	var client Client
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if _, err := client.Queue(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	err := client.run(t.Context(), call{args: []string{"sprio"}, timeout: 100 * time.Millisecond}, func(r io.Reader) error {
		_, err := io.ReadAll(r)
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "no answer") {
		t.Errorf("a hung call gives %v", err)
	}
	callers.Wait()
}
