package scontrol

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

// Settings are how a site has set up Slurm's scheduler. The zero value has read nothing yet.
type Settings struct {
	scheduler  *queue.Slurm // nil until a configuration is read
	halfLife   cluster.Millis
	flags      []string // PriorityFlags
	partitions []partition
	qos        map[string]float64 // priorities

	accounts []cluster.Customer // nil until shares are read
	usage    []cluster.Usage
	notices  []string
}

// A partition is what its settings say of priority.
type partition struct {
	name      string
	jobFactor float64
	tier      int32
	isDefault bool
	billing   map[string]float64
}

// Load reads the files of a site's configuration, and that of its shares, which may be "".
func Load(configPaths []string, sharesPath string) (*Settings, error) {
	s := &Settings{}
	for _, path := range configPaths {
		if err := load(path, func(file *textfile.File) error { return s.ReadConfig(file.Name, file) }); err != nil {
			return nil, err
		}
	}
	if len(configPaths) > 0 && s.scheduler == nil {
		return nil, fault.At(configPaths[0], 0, "has none of the scheduler's own settings", "give the output of scontrol show config too")
	}
	if sharesPath == "" {
		return s, nil
	}
	return s, load(sharesPath, func(file *textfile.File) error { return s.ReadShares(file.Name, file) })
}

func load(path string, read func(*textfile.File) error) error {
	file, err := textfile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

// Scheduler returns the model of the site's scheduler, or nil if no configuration has been read.
func (s *Settings) Scheduler() *queue.Slurm {
	if s.scheduler == nil {
		return nil
	}
	model, factors := *s.scheduler, map[string]float64{}
	for _, p := range s.partitions {
		factors[p.name] = p.jobFactor
	}
	model.PartitionFactors, model.QOSFactors = s.normalised(factors, "NO_NORMAL_PART"), s.normalised(s.qos, "NO_NORMAL_QOS")
	return &model
}

// normalised divides priorities by the highest, as Slurm does unless a flag says not to.
func (s *Settings) normalised(priorities map[string]float64, unless string) map[string]float64 {
	if len(priorities) == 0 {
		return nil
	}
	factors, highest := maps.Clone(priorities), slices.Max(slices.Collect(maps.Values(priorities)))
	if highest > 0 && !s.hasFlag(unless) && !s.hasFlag("NO_NORMAL_ALL") {
		for name := range factors {
			factors[name] /= highest
		}
	}
	return factors
}

func (s *Settings) hasFlag(flag string) bool { return spelling.Index(s.flags, flag) >= 0 }

// Usage returns what each user had used when sshare ran.
func (s *Settings) Usage() []cluster.Usage { return s.usage }

// Site returns a cluster's own rules with Slurm's added: its accounts and shares, and how usage is billed and decays.
// It leaves Usage out, since sshare tells of the present, which a replay of the past must not know.
func (s *Settings) Site(spec *cluster.Spec) *cluster.Site {
	site := *cmp.Or(spec.Site, &cluster.Site{})
	own := map[string]cluster.Customer{}
	for _, c := range site.Customers {
		own[c.Name] = c
	}
	customers := slices.Clone(s.accounts)
	for i, account := range customers {
		if c, listed := own[account.Name]; listed { // it keeps its quota and its limits
			c.Parent, c.Share, c.Users = account.Parent, account.Share, account.Users
			customers[i] = c
			delete(own, account.Name)
		}
	}
	for _, c := range site.Customers {
		if _, left := own[c.Name]; left {
			customers = append(customers, c)
		}
	}
	site.Customers, site.HalfLife = customers, cmp.Or(s.halfLife, site.HalfLife)
	if s.scheduler == nil && s.accounts != nil || s.scheduler != nil && s.scheduler.FairShareWeight > 0 {
		site.Shared, site.SharedByUser = true, true
	}
	if billing := s.billing(); slices.ContainsFunc(spec.Resources, func(resource string) bool { return billing[resource] > 0 }) {
		site.Billing, site.BillsLargest = billing, s.hasFlag("MAX_TRES")
	}
	return &site
}

// billing returns the weights of the default partition, or else of the first that has any. Without any, Slurm bills CPUs.
func (s *Settings) billing() map[string]float64 {
	var weights map[string]float64
	for _, p := range s.partitions {
		if p.billing != nil && (weights == nil || p.isDefault) {
			weights = p.billing
		}
	}
	if weights == nil {
		return map[string]float64{"cpu": 1}
	}
	return weights
}

// SetTiers gives each job of a trace the PriorityTier of its partition, unless it has a tier of its own.
func (s *Settings) SetTiers(trace *workload.Trace) {
	tiers := map[string]int32{}
	for _, p := range s.partitions {
		tiers[p.name] = p.tier - defaultTier
	}
	for i := range trace.Rows {
		if r := &trace.Rows[i].Request; r.Partition != nil && r.PriorityTier == 0 {
			r.PriorityTier = tiers[r.Partition.Text]
		}
	}
}

// Notices says what the model leaves out, and what else it would take to tell. The trace may be nil.
func (s *Settings) Notices(trace *workload.Trace) []string {
	notices := slices.Clone(s.notices)
	note := func(applies bool, text string) {
		if applies {
			notices = append(notices, text)
		}
	}
	if m := s.scheduler; m == nil {
		note(s.accounts != nil, "without the output of scontrol show config, the weights of the site's scheduler are not known")
	} else {
		note(m.FairShareWeight > 0 && s.accounts == nil, "fair share has a weight, and all accounts count as equal; add the output of sshare -a -P")
		note(m.FairShareWeight == 0 && s.accounts != nil, "fair share has no weight in this configuration, so the shares change nothing")
		note(m.PartitionWeight > 0 && s.partitions == nil, "partitions have a weight, and all count as equal; add the output of scontrol show partition")
		note(m.QOSWeight > 0 && s.qos == nil, "QOS has a weight, and all count as equal; add the output of sacctmgr -P show qos format=name,priority")
		note(m.FairShareWeight > 0 && (s.hasFlag("NO_FAIR_TREE") || s.hasFlag("DEPTH_OBLIVIOUS")), "fair share is modelled as Fair Tree, which this site has turned off")
	}
	billing := s.billing()
	note(len(s.partitions) > 1 && slices.ContainsFunc(s.partitions, func(p partition) bool { return p.billing != nil }) &&
		slices.ContainsFunc(s.partitions, func(p partition) bool { return !maps.Equal(p.billing, billing) }),
		"the partitions differ in TRESBillingWeights, and the model bills all by one set of them")
	if unknown := s.unknownAccounts(trace); unknown != nil {
		notices = append(notices, "sshare does not list these customers, which get a share of 1 at the top: "+spelling.List(unknown))
	}
	for i := range notices {
		notices[i] = "notice: " + notices[i]
	}
	return notices
}

func (s *Settings) unknownAccounts(trace *workload.Trace) (unknown []string) {
	if trace == nil || s.accounts == nil {
		return nil
	}
	listed := map[string]bool{}
	for _, account := range s.accounts {
		listed[account.Name] = true
	}
	for _, name := range trace.Customers.All() {
		if !listed[name.Text] {
			unknown = append(unknown, name.Text)
		}
	}
	return unknown
}
