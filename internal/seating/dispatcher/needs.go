package dispatcher

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/loadindex"
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/spelling"
)

const (
	anySystem = "any"
	maxGPUs   = 1024
)

var needNames = []string{"memory", "gpu", "system", "label"}

// Requirements are what a user asks of a job's host.
type Requirements struct {
	MemoryBytes int64
	GPUs        int
	System      string // such as "linux", "arm64", "linux/arm64" or "any"
	Labels      []string
}

// ParseRequirements reads lists such as "memory=8Gi,gpu,system=linux,fast", where a plain word is a label.
func ParseRequirements(lists []string) (r Requirements, err error) {
	for text := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		name, value, hasValue := strings.Cut(text, "=")
		name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
		fix := ""
		switch {
		case text == "":
		case name == "memory" || name == "mem":
			if r.MemoryBytes, err = ParseBytes(value); err != nil || r.MemoryBytes == 0 {
				fix = "write a size, as in memory=8Gi"
			}
		case name == "gpu" || name == "gpus":
			if r.GPUs, err = strconv.Atoi(cmp.Or(value, "1")); err != nil || r.GPUs < 0 || r.GPUs > maxGPUs {
				fix = "write gpu, or a count as in gpu=2"
			}
		case name == "system" || name == "os" || name == "arch":
			if r.System = strings.Trim(r.System+"/"+remote.Platform(value), "/"); value == "" {
				fix = "write system=linux, system=arm64, system=linux/arm64 or system=any"
			}
		case name == "label" && value != "":
			r.Labels = append(r.Labels, strings.TrimPrefix(value, "@"))
		case !hasValue && remote.IsLabel(strings.TrimPrefix(name, "@")):
			r.Labels = append(r.Labels, strings.TrimPrefix(name, "@"))
		default: // also the second half of a number with a decimal comma
			fix = spelling.Hint(needNames, name)
		}
		if fix != "" {
			return r, fault.Usage(fmt.Sprintf("--need cannot be %q", text), fix)
		}
	}
	return r, nil
}

// ParseBytes reads a size such as 512Mi or 8G. As elsewhere in usher, a bare number is in GiB.
func ParseBytes(text string) (int64, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "GiB"
	}
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > 1<<60 || strings.Contains(text, ",") {
		return 0, fault.Usage(fmt.Sprintf("%q is not a size", text), "write one such as 512Mi or 8Gi")
	}
	return int64(bytes), nil
}

// Narrow leaves in the pool the hosts that have one of the names, if any are given, and all the labels.
// A name may leave out the user and the port.
func (p *Pool) Narrow(names, labels []string) error {
	var known, knownLabels []string
	for _, host := range p.Hosts {
		known, knownLabels = append(known, host.Name), append(knownLabels, host.Labels...)
	}
	for _, name := range names {
		if !slices.ContainsFunc(p.Hosts, func(h remote.Host) bool { return h.IsCalled(name) }) {
			return fault.Usage(fmt.Sprintf("--host %q is not in the hosts file", name), spelling.Hint(known, name))
		}
	}
	p.Hosts = slices.DeleteFunc(p.Hosts, func(h remote.Host) bool {
		lacks := func(label string) bool { return spelling.Index(h.Labels, label) < 0 }
		return len(names) > 0 && !slices.ContainsFunc(names, h.IsCalled) || slices.ContainsFunc(labels, lacks)
	})
	if len(p.Hosts) > 0 {
		return nil
	}
	fix := "label a host in the hosts file, as in @" + strings.Join(labels, "+") + "/build1"
	if slices.Sort(knownLabels); len(knownLabels) > 0 {
		fix = "the hosts file has " + spelling.List(slices.Compact(knownLabels))
	}
	return fault.Usage("no host that may be used is labelled "+strings.Join(labels, " and "), fix)
}

// unfit says why a host that is up can never run the job, if it cannot.
func (s *search) unfit(l *link) string {
	const own = runtime.GOOS + "/" + runtime.GOARCH
	need, has := &s.Need, &l.report
	isLikeThisMachine := func(l *link) bool { return l.report.Platform == own }
	isOther := func(part string) bool {
		return part != anySystem && !slices.Contains(strings.Split(has.Platform, "/"), part)
	}
	switch {
	case has.MemoryBytes < need.MemoryBytes:
		return fmt.Sprintf("has only %s of memory", humanize.IBytes(uint64(has.MemoryBytes)))
	case s.gpus(l) < need.GPUs:
		return "has " + spelling.Counted(s.gpus(l), "GPU")
	case need.System != "":
		if slices.ContainsFunc(strings.Split(need.System, "/"), isOther) {
			return fmt.Sprintf("is %s, not %s", has.Platform, need.System)
		}
	case isLikeThisMachine(l) || need.Files == HostsFiles:
	case need.Files == NativeFiles || slices.ContainsFunc(s.links, isLikeThisMachine):
		return fmt.Sprintf("is %s, and the job's files are for %s; allow it with --need system=any", has.Platform, own)
	}
	return ""
}

// gpus goes by the label gpu where the agent finds none, as for a make that it does not know.
func (s *search) gpus(l *link) int {
	if len(l.report.GPUs) == 0 && spelling.Index(s.hostOf(l).Labels, "gpu") >= 0 {
		return 1
	}
	return len(l.report.GPUs)
}

func (s *search) hostOf(l *link) remote.Host { return s.Pool.Hosts[slices.Index(s.links, l)] }

// placements returns the user's jobs on a host, over all its links.
func (h *helper) placements(host *link) (all []*placement) {
	for _, l := range h.links {
		if l.name == host.name {
			all = slices.AppendSeq(all, maps.Values(l.jobs))
		}
	}
	return all
}

// slots returns how many jobs of a batch a host runs at once, or 0 for any number.
func (s *search) slots(l *link) int {
	slots := s.hostOf(l).Slots
	if slots == 0 && s.Need.OnePerCPU {
		return max(1, int(math.Ceil(l.report.Cores)))
	}
	return slots
}

// totalSlots is 0 for any number.
func (s *search) totalSlots() (total int) {
	for _, l := range s.links {
		if l.session == nil || s.refusals[l] != "" {
			continue
		}
		if s.slots(l) == 0 {
			return 0
		}
		total += s.slots(l)
	}
	return total
}

// shortage says what the job would have to wait for on a host, if anything.
// A job that has just started has yet to take the memory that it needs, so that is set aside for it.
func (s *search) shortage(l *link) string {
	jobs, gpus, freeBytes := 0, 0, l.report.MemoryBytes
	for _, other := range s.placements(l) {
		// The hosts file limits all jobs, and the number of cores only those of one batch.
		if s.hostOf(l).Slots > 0 || other.Batch == s.Need.Batch {
			jobs++
		}
		gpus, freeBytes = gpus+other.GPUs, freeBytes-other.MemoryBytes
	}
	freeBytes = min(freeBytes, int64(float64(l.report.MemoryBytes)*(1-l.report.Window.Now()[loadindex.MemoryUsed])))
	switch slots := s.slots(l); {
	case slots > 0 && jobs >= slots:
		return "a slot"
	case s.Need.GPUs > 0 && gpus+s.Need.GPUs > s.gpus(l):
		return "a GPU"
	case s.Need.MemoryBytes > 0 && s.Need.MemoryBytes > freeBytes:
		return "memory"
	}
	return ""
}

// freeGPUs picks devices that none of the user's other jobs was given.
func (s *search) freeGPUs(l *link) []string {
	free := slices.Clone(l.report.GPUs)
	for _, other := range s.placements(l) {
		free = slices.DeleteFunc(free, func(device string) bool { return slices.Contains(other.devices, device) })
	}
	return free[:min(len(free), s.Need.GPUs)]
}

func (p *placement) env() []string {
	if len(p.devices) == 0 {
		return nil
	}
	return []string{"CUDA_VISIBLE_DEVICES=" + strings.Join(p.devices, ",")}
}
