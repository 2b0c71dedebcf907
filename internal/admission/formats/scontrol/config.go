package scontrol

import (
	"cmp"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

const (
	configFix   = "give the output of scontrol show config, unchanged"
	defaultTier = 1
	// noDecay stands for a PriorityDecayHalfLife of 0.
	noDecay = 36_500 * cluster.Day
)

// A setting is a value, and the line that it is on.
type setting struct {
	value string
	line  int
}

// settings are by their keys in lower case, since Slurm ignores case.
type settings map[string]setting

var (
	shownSetting = regexp.MustCompile(`^\s*(\w+)\s+=\s*(.*)$`)
	typedSetting = regexp.MustCompile(`(\w+)\s*=\s*("[^"]*"|\S*)`)
)

// ReadConfig reads the output of scontrol show config, scontrol show partition and sacctmgr show qos, or slurm.conf.
// One text may hold several of those, and it may be called for several texts. The name is for messages.
func (s *Settings) ReadConfig(name string, text io.Reader) error {
	c := configReader{Settings: s, global: settings{}}
	if err := eachLine(name, text, c.line); err != nil {
		return err
	}
	for _, fields := range c.records {
		p := &parser{file: name, settings: fields}
		s.partitions = append(s.partitions, p.partition())
		if p.err != nil {
			return p.err
		}
	}
	hasScheduler := slices.ContainsFunc([]string{"prioritytype", "schedulertype", "slurmctldhost", "controlmachine"}, c.global.has)
	switch {
	case hasScheduler && s.scheduler != nil:
		return fault.At(name, 0, "is a second configuration", "give that of one cluster")
	case hasScheduler:
		p := &parser{file: name, settings: c.global}
		s.readScheduler(p)
		return p.err
	case c.records == nil && !c.sawQOS:
		return fault.At(name, 0, "has no PriorityType, so it is not Slurm's configuration", configFix)
	}
	return nil
}

func (s settings) has(key string) bool { return s[key].line > 0 }

type configReader struct {
	*Settings
	global, partitionDefaults settings
	records                   []settings // of the partitions
	current                   settings   // the record that an indented line goes on with, if any
	qosTable                  *table
	sawQOS                    bool
	continued                 bool // the last line ended in a backslash
}

func (c *configReader) line(text string, line int) error {
	if heading := tableOf(text); heading.has("Name") && heading.has("Priority") {
		c.qosTable, c.sawQOS = heading, true
		return nil
	}
	if c.qosTable != nil && c.qosTable.isRow(text) {
		return c.readQOS(text)
	}
	c.qosTable = nil
	text, _, _ = strings.Cut(text, "#")
	first, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "=")
	switch first = strings.TrimSpace(first); {
	case first == "partitionname":
		c.beginPartition(text)
	case first == "nodename":
		c.current = settings{}
	case strings.HasPrefix(first, "include "):
		c.notices = append(c.notices, "the files that slurm.conf includes are not read; "+configFix)
	case !c.continued && (first == "" || text[0] != ' ' && text[0] != '\t'):
		c.current = nil
	}
	text, c.continued = strings.CutSuffix(strings.TrimSpace(text), `\`)
	if shown := shownSetting.FindStringSubmatch(text); shown != nil && c.current == nil {
		return c.set(shown[1], shown[2], line)
	}
	for _, typed := range typedSetting.FindAllStringSubmatch(text, -1) {
		if err := c.set(typed[1], typed[2], line); err != nil {
			return err
		}
	}
	return nil
}

func (c *configReader) beginPartition(text string) {
	c.current = settings{}
	for _, key := range []string{"priority", "priorityjobfactor", "prioritytier", "tresbillingweights"} {
		if c.partitionDefaults.has(key) {
			c.current[key] = c.partitionDefaults[key]
		}
	}
	if strings.EqualFold(typedSetting.FindStringSubmatch(text + "=")[2], "DEFAULT") {
		c.partitionDefaults = c.current
	} else {
		c.records = append(c.records, c.current)
	}
}

func (c *configReader) set(key, value string, line int) error {
	key, value = strings.ToLower(key), strings.Trim(strings.TrimSpace(value), `"`)
	if value == "(null)" {
		value = ""
	}
	if c.current != nil {
		c.current[key] = setting{value, line}
		return nil
	}
	if earlier := c.global[key]; earlier.line > 0 && earlier.value != value && (key == "clustername" || key == "prioritytype") {
		return fault.Usage("this is a second configuration, after that on line "+strconv.Itoa(earlier.line), "give that of one cluster")
	}
	c.global[key] = setting{value, line}
	return nil
}

func (c *configReader) readQOS(text string) error {
	if c.qosTable.takeRuler(text) {
		return nil
	}
	name := strings.TrimSpace(c.qosTable.cell(text, "Name"))
	priority, err := whole("Priority", strings.TrimSpace(c.qosTable.cell(text, "Priority")))
	if c.qos == nil {
		c.qos = map[string]float64{}
	}
	c.qos[name] = priority
	return cmp.Or(c.qosTable.checkUncut(name, "sacctmgr -P show qos"), err)
}

func (s *Settings) readScheduler(p *parser) {
	m := queue.SlurmDefaults()
	s.scheduler, s.flags = m, strings.Split(p.text("PriorityFlags"), ",")
	m.Backfill = !strings.EqualFold(p.text("SchedulerType"), "sched/builtin")
	p.readParameters(m)
	if mode := strings.ToUpper(p.text("PreemptMode")); mode != "" && mode != "OFF" {
		s.notices = append(s.notices, "this site preempts jobs, which the model of its scheduler does not")
	}
	if strings.EqualFold(p.text("PriorityType"), "priority/basic") {
		return
	}
	m.AgeWeight, m.FairShareWeight = p.number("PriorityWeightAge", 0), p.number("PriorityWeightFairShare", 0)
	m.JobSizeWeight, m.PartitionWeight = p.number("PriorityWeightJobSize", 0), p.number("PriorityWeightPartition", 0)
	m.QOSWeight, m.ResourceWeights = p.number("PriorityWeightQOS", 0), p.weights("PriorityWeightTRES", false)
	m.FavorSmall, m.SmallRelativeToTime = p.yes("PriorityFavorSmall"), s.hasFlag("SMALL_RELATIVE_TO_TIME")
	m.MaxAge = p.time("PriorityMaxAge", m.MaxAge)
	m.CalcPeriod = max(p.time("PriorityCalcPeriod", m.CalcPeriod), cluster.Second)
	s.halfLife = cmp.Or(p.time("PriorityDecayHalfLife", cluster.DefaultHalfLife), noDecay)
	var leftOut []string
	if p.number("PriorityWeightAssoc", 0) > 0 {
		leftOut = append(leftOut, "PriorityWeightAssoc")
	}
	for _, key := range []string{"PriorityUsageResetPeriod", "PrioritySiteFactorPlugin"} {
		if value := strings.ToLower(p.text(key)); value != "" && !strings.HasSuffix(value, "none") {
			leftOut = append(leftOut, key)
		}
	}
	if leftOut != nil {
		s.notices = append(s.notices, "the model of the site's scheduler leaves out "+spelling.List(leftOut))
	}
}

// A parser reads settings, and keeps the first fault.
type parser struct {
	file string
	settings
	err error
}

func (p *parser) text(key string) string { return p.settings[strings.ToLower(key)].value }

func (p *parser) check(key string, err error) {
	p.err = cmp.Or(p.err, textfile.Locate(err, p.file, p.settings[strings.ToLower(key)].line, ""))
}

// whole reads one of Slurm's numbers, which have 32 bits.
func whole(what, text string) (float64, error) {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, fault.Usage(what+" "+spelling.Quote(text)+" is not a whole number of 32 bits", "give it as Slurm prints it")
	}
	return float64(n), nil
}

func (p *parser) number(key string, otherwise float64) float64 {
	if p.text(key) == "" {
		return otherwise
	}
	n, err := whole(key, p.text(key))
	p.check(key, err)
	return n
}

func (p *parser) yes(key string) bool {
	return slices.Contains([]string{"yes", "true", "1", "up"}, strings.ToLower(p.text(key)))
}

var slurmTime = regexp.MustCompile(`^(?:(\d{1,5})-)?(\d{1,7})(?::(\d{1,7}))?(?::(\d{1,7}))?$`)

// time reads minutes, minutes:seconds, hours:minutes:seconds, or days-hours with optional minutes and seconds.
func (p *parser) time(key string, otherwise cluster.Millis) (span cluster.Millis) {
	text := p.text(key)
	if text == "" {
		return otherwise
	}
	parts := slurmTime.FindStringSubmatch(text)
	if parts == nil {
		p.check(key, fault.Usage(key+" "+spelling.Quote(text)+" is not a time", "write it as Slurm does, such as 7-00:00:00"))
		return otherwise
	}
	units := []cluster.Millis{cluster.Day, cluster.Hour, cluster.Minute, cluster.Second}
	if parts[1] == "" && parts[4] == "" {
		units = []cluster.Millis{0, cluster.Minute, cluster.Second, 0}
	}
	for i, unit := range units {
		n, _ := strconv.Atoi(parts[1+i]) // an empty part is 0
		span += cluster.Millis(n) * unit
	}
	return span
}

// weights reads a list such as CPU=1,Mem=0.25G,GRES/gpu=8. Where memory is billed, its weight becomes that of a GiB.
func (p *parser) weights(key string, billed bool) (weights map[string]float64) {
	for item := range strings.SplitSeq(strings.ToLower(p.text(key)), ",") {
		name, text, _ := strings.Cut(strings.TrimSpace(item), "=")
		if name == "" {
			continue
		}
		number := strings.TrimRight(text, "kmgtp")
		weight, err := strconv.ParseFloat(number, 64)
		if err != nil || !(math.Abs(weight) <= math.MaxUint32) || len(text) > len(number)+1 {
			p.check(key, fault.Usage(key+" has "+spelling.Quote(item)+", which is not a weight", "write it as in CPU=1000,GRES/gpu=3000"))
			return nil
		}
		if name == "mem" {
			name = "memory"
		}
		if billed && name == "memory" {
			weight *= math.Pow(1024, float64(2-strings.Index("kmgtp", cmp.Or(text[len(number):], "m"))))
		}
		// All models of a GPU are one resource here, which takes the highest of their weights.
		name, _, _ = strings.Cut(strings.TrimPrefix(name, "gres/"), ":")
		if weights == nil {
			weights = map[string]float64{}
		}
		if earlier, found := weights[name]; !found || weight > earlier {
			weights[name] = weight
		}
	}
	return weights
}

// readParameters reads SchedulerParameters. The last of a repeated one holds.
func (p *parser) readParameters(m *queue.Slurm) {
	const key = "SchedulerParameters"
	spans := map[string]struct {
		of   *cluster.Millis
		unit cluster.Millis
	}{
		"bf_interval": {&m.BackfillInterval, cluster.Second}, "bf_window": {&m.BackfillWindow, cluster.Minute},
		"bf_resolution": {&m.BackfillResolution, cluster.Second},
	}
	counts := map[string]*int{
		"default_queue_depth": &m.QueueDepth, "bf_max_job_test": &m.MaxJobsTested,
		"bf_max_job_user": &m.MaxJobsPerUser, "bf_max_job_part": &m.MaxJobsPerPartition,
	}
	for item := range strings.SplitSeq(strings.ToLower(p.text(key)), ",") {
		name, text, _ := strings.Cut(strings.TrimSpace(item), "=")
		span, count := spans[name], counts[name]
		if name == "bf_interval" && text == "-1" {
			m.Backfill = false
			continue
		}
		if span.of == nil && count == nil {
			continue
		}
		n, err := whole(name, text)
		p.check(key, err)
		switch {
		case n == 0: // Slurm takes its default instead
		case count != nil:
			*count = int(min(n, math.MaxInt32))
		default:
			*span.of = cluster.Millis(n) * span.unit
		}
	}
}

func (p *parser) partition() partition {
	both := p.number("Priority", defaultTier) // older files set the two at once
	return partition{
		name: p.text("PartitionName"), isDefault: p.yes("Default"), billing: p.weights("TRESBillingWeights", true),
		jobFactor: p.number("PriorityJobFactor", both), tier: int32(min(p.number("PriorityTier", both), math.MaxInt32)),
	}
}
