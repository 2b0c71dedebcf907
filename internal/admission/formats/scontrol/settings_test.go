package scontrol_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/fault"
)

// output returns what Slurm 22.05 printed on a test cluster.
func output(tb testing.TB, names ...string) (text string) {
	tb.Helper()
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
		if err != nil {
			tb.Fatal(err)
		}
		text += string(data)
	}
	return text
}

const slurmConf = `# as typed
ClusterName=test
SlurmctldHost=head
prioritytype=priority/multifactor
PriorityWeightFairshare=10000  # most of it
PriorityWeightAge = 1000
PriorityWeightJobSize=500 PriorityWeightQOS=2000
#PriorityWeightJobSize=9
PriorityWeightPartition=100
PriorityWeightTRES=CPU=1000,Mem=2000,GRES/gpu=3000
PriorityDecayHalfLife=14-0
PriorityCalcPeriod=1
PriorityFlags=SMALL_RELATIVE_TO_TIME
SchedulerParameters=bf_continue,bf_interval=1,bf_resolution=1
NodeName=n[1-2] Weight=3
PartitionName=DEFAULT PriorityJobFactor=5
PartitionName=gpu Default=YES PriorityJobFactor=1
PartitionName=debug PriorityTier=2 \
TRESBillingWeights="CPU=1,Mem=0.25G,GRES/gpu=8"
`

var gpuCluster = &cluster.Spec{Resources: []string{"cpu", "memory", "gpu"}}

func TestEachFormOfAConfigurationGivesTheSameModel(t *testing.T) {
	want := queue.SlurmDefaults()
	want.AgeWeight, want.FairShareWeight, want.JobSizeWeight, want.PartitionWeight, want.QOSWeight = 1000, 10000, 500, 100, 2000
	want.ResourceWeights = map[string]float64{"cpu": 1000, "memory": 2000, "gpu": 3000}
	want.PartitionFactors, want.QOSFactors = map[string]float64{"gpu": 0.2, "debug": 1}, map[string]float64{"normal": 0, "high": 1}
	want.SmallRelativeToTime, want.CalcPeriod = true, cluster.Minute
	want.BackfillInterval, want.BackfillResolution = cluster.Second, cluster.Second
	for name, texts := range map[string][]string{
		"three files":      {output(t, "config"), output(t, "partitions"), output(t, "qos-P")},
		"one file":         {output(t, "config", "partitions-o", "qos")},
		"in another order": {output(t, "qos", "partitions", "config")},
		"from Windows":     {strings.ReplaceAll(output(t, "qos-P", "config", "partitions"), "\n", "\r\n")},
		"slurm.conf":       {slurmConf, output(t, "qos-P")},
	} {
		var s scontrol.Settings
		for _, text := range texts {
			if err := s.ReadConfig("f", strings.NewReader(text)); err != nil {
				t.Fatal(name, err)
			}
		}
		if got := s.Scheduler(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
		site := s.Site(gpuCluster)
		if !site.Shared || site.HalfLife != 14*cluster.Day || !reflect.DeepEqual(site.Billing, map[string]float64{"cpu": 1, "memory": 0.25, "gpu": 8}) {
			t.Errorf("%s: got %+v", name, site)
		}
		trace := &workload.Trace{Rows: make([]workload.Row, 2)}
		trace.Rows[0].Request.Partition, trace.Rows[1].Request.Partition = &cluster.Name{Text: "gpu"}, &cluster.Name{Text: "debug"}
		s.SetTiers(trace)
		if gpu, debug := trace.Rows[0].Request.PriorityTier, trace.Rows[1].Request.PriorityTier; gpu != 0 || debug != 1 {
			t.Errorf("%s: the tiers are %d and %d", name, gpu, debug)
		}
	}
}

func TestBasicPriorityHasNoWeights(t *testing.T) {
	var s scontrol.Settings
	err := s.ReadConfig("f", strings.NewReader("PriorityType = priority/basic\nPriorityWeightAge = 5\nSchedulerType = sched/builtin\n"))
	want := queue.SlurmDefaults()
	want.Backfill = false
	if got := s.Scheduler(); err != nil || !reflect.DeepEqual(got, want) || s.Site(gpuCluster).Shared {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEachFormOfSshareGivesTheSameTree(t *testing.T) {
	const long = "a-very-long-account-name-for-chemistry"
	root := map[string]float64{"root": 1}
	want := []cluster.Customer{
		{Name: "root", Share: 1, Users: root},
		{Name: "arts", Share: 40, Users: root},
		{Name: "sub", Parent: "arts", Share: 1, Users: root},
		{Name: "science", Share: 60},
		{Name: "chemistry", Parent: "science", Share: 10},
		{Name: "physics", Parent: "science", Share: 30, Users: map[string]float64{"daemon": 5, "nobody": 1, "root": 1}},
	}
	for _, text := range []string{
		output(t, "sshare-aP"), output(t, "sshare-alp"), "CLUSTER: test\n" + output(t, "sshare-aP"),
		strings.Replace(output(t, "sshare-a"), "a-very-long-accou+", "chemistry         ", 1),
	} {
		var s scontrol.Settings
		if err := s.ReadShares("f", strings.NewReader(strings.Replace(text, long, "chemistry", 1))); err != nil {
			t.Fatal(err)
		}
		if got := s.Site(gpuCluster).Customers; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v from\n%s", got, text)
		}
	}
}

func TestUsageIsKeptFromAReplayAndQuotasSurvive(t *testing.T) {
	var s scontrol.Settings
	if err := s.ReadShares("f", strings.NewReader("Account|User|RawShares|RawUsage\na||3|12\n a|u|1|5\n a|u|1|7\n")); err != nil {
		t.Fatal(err)
	}
	site := s.Site(&cluster.Spec{Site: &cluster.Site{Customers: []cluster.Customer{{Name: "b", Share: 2}, {Name: "a", MaxRunning: 4}}}})
	want := []cluster.Customer{{Name: "a", Share: 3, Users: map[string]float64{"u": 2}, MaxRunning: 4}, {Name: "b", Share: 2}}
	if !reflect.DeepEqual(site.Customers, want) || site.Usage != nil || !reflect.DeepEqual(s.Usage(), []cluster.Usage{{Customer: "a", User: "u", Amount: 12}}) {
		t.Errorf("got %+v, with usage %+v", site, s.Usage())
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	const header = "Account|User|RawShares\n"
	config, shares := (*scontrol.Settings).ReadConfig, (*scontrol.Settings).ReadShares
	for _, c := range []struct {
		isShares   bool
		text, want string
	}{
		{false, output(t, "sshare-aP"), "not Slurm's configuration"},
		{false, "PriorityType = x\nPriorityWeightAge = 1,000\n", `f:2: PriorityWeightAge "1,000"`},
		{false, "PriorityType = x\nPriorityMaxAge = a week\n", "f:2: PriorityMaxAge"},
		{false, "PriorityType = x\nSchedulerParameters = bf_window=soon\n", "f:2: bf_window"},
		{false, "ClusterName = a\nPriorityType = x\nClusterName = b\n", "f:3: this is a second configuration"},
		{true, output(t, "sshare-a"), `f:10: the name "a-very-long-accou+" is cut short`},
		{true, "root|||0.000000|0|1.000000|\n", "has no header"},
		{true, header + "root|root|1\n", "without -U"},
		{true, header + "root||\narts||4\n", "f:3: the indentation"},
		{true, header + "a||many\n", `RawShares "many"`},
		{true, header + "a||1\n" + header, "second listing"},
	} {
		read := config
		if c.isShares {
			read = shares
		}
		if err := read(&scontrol.Settings{}, "f", strings.NewReader(c.text)); !fault.IsInput(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzReadConfig(f *testing.F) {
	for _, text := range []string{output(f, "config", "partitions", "qos"), output(f, "qos-P"), slurmConf} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var s scontrol.Settings
		if err := s.ReadConfig("f", strings.NewReader(text)); err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		} else if m := s.Scheduler(); err == nil && m != nil && min(m.CalcPeriod, m.BackfillInterval, m.BackfillResolution) <= 0 {
			t.Fatalf("got %+v", m)
		}
		s.Site(gpuCluster)
		s.Notices(nil)
	})
}

func FuzzReadShares(f *testing.F) {
	for _, name := range []string{"sshare-a", "sshare-aP", "sshare-alp"} {
		f.Add(output(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		var s scontrol.Settings
		if err := s.ReadShares("f", strings.NewReader(text)); err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		}
		seen := map[string]bool{"": true}
		for _, c := range s.Site(gpuCluster).Customers {
			if seen[c.Name] || !seen[c.Parent] || c.Share < 0 {
				t.Fatalf("%+v is not in a tree", c)
			}
			seen[c.Name] = true
		}
	})
}
