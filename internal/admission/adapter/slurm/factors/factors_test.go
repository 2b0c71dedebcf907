package factors

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/fault"
)

// controller is a Slurm that hides the factors of jobs that run, and that can fail after it has taken some updates.
type controller struct {
	jobs      []commands.Job
	factors   map[string]int64
	updates   int
	failAfter int    // 0 for never
	refused   string // a job that takes no update
}

func newController(jobs int) *controller {
	c := &controller{factors: map[string]int64{}}
	for i := range jobs {
		c.jobs = append(c.jobs, commands.Job{ID: strconv.Itoa(i), Record: strconv.Itoa(i)})
	}
	return c
}

func (c *controller) Queue(context.Context) ([]commands.Job, error) { return c.jobs, nil }

func (c *controller) SiteFactors(context.Context) (map[string]int64, error) {
	shown := map[string]int64{}
	for _, j := range c.jobs {
		if j.Phase == commands.Pending {
			shown[j.Record] = c.factors[j.ID]
		}
	}
	return shown, nil
}

func (c *controller) SetSiteFactors(_ context.Context, updates []commands.Update) (err error) {
	for i, u := range updates {
		if c.failAfter > 0 && i >= c.failAfter {
			return errors.New("timed out")
		}
		if u.IDs[0] == c.refused {
			err = errors.New("an error that usher does not know")
			continue
		}
		c.updates++
		c.factors[u.IDs[0]] = u.Factor
	}
	return err
}

func open(t *testing.T, folder string) *Record {
	t.Helper()
	r, err := Open(folder, "test")
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// cycle asks for a factor for each pending job.
func cycle(t *testing.T, r *Record, c *controller, most int, factor func() int64) {
	t.Helper()
	shown, _ := c.SiteFactors(t.Context())
	if err := r.Prune(c.jobs, shown); err != nil {
		t.Fatal(err)
	}
	var changes []Change
	for _, j := range c.jobs {
		if j.Phase == commands.Pending {
			changes = append(changes, Change{commands.Update{IDs: []string{j.ID}, Factor: factor()}, shown[j.Record]})
		}
	}
	if _, err := r.Write(t.Context(), c, changes, most); err != nil && c.failAfter == 0 {
		t.Fatal(err)
	}
}

func TestAResetLeavesTheAdminsFactorsAndNoOther(t *testing.T) {
	for seed := range uint64(10) {
		random, folder, c, admins := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), newController(12), map[string]int64{}
		for range 15 {
			// Each cycle is a new process, since the last may have been killed in the middle of a batch.
			c.failAfter = random.IntN(4)
			cycle(t, open(t, folder), c, 1+random.IntN(12), func() int64 { return Level(random.Float64(), 10_000) })
			j := &c.jobs[random.IntN(len(c.jobs))]
			if _, isAdmins := admins[j.ID]; !isAdmins && j.Phase == commands.Pending && random.IntN(3) == 0 {
				c.factors[j.ID], admins[j.ID] = 500, 500
			} else if !isAdmins {
				j.Phase = commands.Running - j.Phase // it starts, or is requeued
			}
		}
		c.failAfter = 0
		_, err := open(t, folder).RemoveAll(t.Context(), c)
		maps.DeleteFunc(c.factors, func(_ string, factor int64) bool { return factor == 0 })
		if left, _ := os.ReadDir(folder); err != nil || !maps.Equal(c.factors, admins) || len(left) > 0 {
			t.Fatalf("seed %d: %v; Slurm has %v, the admin set %v, and the folder has %v", seed, err, c.factors, admins, left)
		}
	}
}

func TestWritesTheLargestChangesAndNothingTwice(t *testing.T) {
	r, c := open(t, t.TempDir()), newController(5)
	for _, want := range []map[string]int64{{"3": 4, "4": 5}, {"1": 2, "2": 3, "3": 4, "4": 5}} {
		var next int64
		cycle(t, r, c, 2, func() int64 { next++; return next })
		if !maps.Equal(c.factors, want) || c.updates != len(want) {
			t.Fatalf("after %d updates the factors are %v", c.updates, c.factors)
		}
	}
}

func TestGivesUpOnAJobThatTakesNoFactor(t *testing.T) {
	r, c := open(t, t.TempDir()), newController(1)
	for range 10 {
		cycle(t, r, c, 1, func() int64 { return 19 })
		clear(c.factors)
	}
	if c.updates != mostUnheeded {
		t.Errorf("it got %d updates", c.updates)
	}
}

func TestARecordOfVersion1Opens(t *testing.T) {
	fixture, err := os.ReadFile("testdata/record-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	openWith := func(old, replacement string) (*Record, error) {
		if err := os.WriteFile(filepath.Join(folder, FileName), []byte(strings.Replace(string(fixture), old, replacement, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		return Open(folder, "test")
	}
	r, err := openWith("", "")
	if want := map[string][]int64{"12": {1033, 2073}, "13_4": {214}, "14+1": {9990}}; err != nil || !maps.EqualFunc(r.Jobs, want, slices.Equal) {
		t.Fatalf("got %+v, %v", r, err)
	}
	for _, c := range [][3]string{{":1,", ":2,", "a later usher"}, {"test", "other", "other"}, {"}}", "", "not a record"}, {"13_4", "13 Nice=1", "not the id"}} {
		if _, err := openWith(c[0], c[1]); !fault.IsInput(err) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: %v", c[1], err)
		}
	}
}

func TestLevelsKeepTheirOrderUnderTheCap(t *testing.T) {
	for _, limit := range []int64{1, 9, 479, 480, 999, 10_000, 1_000_000_000} {
		var last int64
		for step := -5; step <= 205; step++ {
			factor := Level(float64(step)/200, limit)
			if factor < last || factor > limit {
				t.Fatalf("under a cap of %d, %d follows %d", limit, factor, last)
			}
			last = factor
		}
		if last <= limit-markModulus || last == 0 {
			t.Errorf("a cap of %d is used only up to %d", limit, last)
		}
	}
}

func TestTellsAnotherUsherFromAnAdmin(t *testing.T) {
	var ofAnotherCap []int64
	for i := range 12 {
		ofAnotherCap = append(ofAnotherCap, Level(float64(i+1)/12, 777_777))
	}
	for _, c := range []struct {
		want   int
		values []int64
	}{
		{0, []int64{1000, 500, 33, 33}},
		{0, []int64{103, 203}},
		{0, []int64{103, 203, 303, 403, 413, 503}},
		{3, []int64{1000, Level(0.2, 9999), Level(0.2, 9999), Level(0.7, 9999)}},
		{12, ofAnotherCap},
	} {
		shown := map[string]int64{}
		for i, value := range c.values {
			shown[strconv.Itoa(i)] = value
		}
		if others, _ := open(t, t.TempDir()).OfAnotherUsher(newController(len(shown)).jobs, shown, 9999); others != c.want {
			t.Errorf("%v: %d seem another usher's", c.values, others)
		}
	}
}

func TestOneRefusalStopsNoOtherRemoval(t *testing.T) {
	folder, c := t.TempDir(), newController(MaxBatch+5)
	for range 2 {
		cycle(t, open(t, folder), c, MaxBatch, func() int64 { return 13 })
	}
	c.refused = "2"
	removed, err := open(t, folder).RemoveAll(t.Context(), c)
	maps.DeleteFunc(c.factors, func(_ string, factor int64) bool { return factor == 0 })
	if r := open(t, folder); err == nil || removed != MaxBatch+4 || len(c.factors) != 1 || r.Len() != 1 || !r.Owns("2", 13) {
		t.Errorf("it removed %d, with %v; Slurm has %v, and the record %v", removed, err, c.factors, r.Jobs)
	}
}
