package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/loadindex"
	"github.com/usher/usher/internal/seating/wire"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/version"
)

const shownTap = 1 // of the load window: smoothed over two seconds

type hostsResult []dispatcher.HostStatus

type hostsJSON struct {
	Hosts []hostJSON `json:"hosts"`
}

type hostJSON struct {
	Name    string            `json:"name"`
	Health  dispatcher.Health `json:"health"`
	Problem string            `json:"problem,omitempty"`
	Version string            `json:"version,omitempty"`
	Labels  []string          `json:"labels,omitempty"`
	System  string            `json:"system,omitempty"`
	GPUs    int               `json:"gpus,omitempty"`
	Jobs    int               `json:"jobs"`
	Index   float64           `json:"index,omitempty"`
	Load    *loadJSON         `json:"load,omitempty"`
}

type loadJSON struct {
	Cores          float64            `json:"cores"`
	MemoryBytes    int64              `json:"memory_bytes"`
	Speed          float64            `json:"speed"`
	CPUBusy        float64            `json:"cpu_busy_share"`
	RunQueue       float64            `json:"tasks_per_core"`
	CPUPressure    float64            `json:"cpu_pressure_share"`
	MemoryUsed     float64            `json:"memory_used_share"`
	MemoryPressure float64            `json:"memory_pressure_share"`
	DiskBusy       float64            `json:"disk_busy_share"`
	DiskPressure   float64            `json:"disk_pressure_share"`
	NetworkBusy    float64            `json:"network_busy_share"`
	Extras         map[string]float64 `json:"extras,omitempty"`
}

func newLoadJSON(r *wire.Report, tap int) *loadJSON {
	s := &r.Window[tap]
	load := &loadJSON{
		Cores: r.Cores, MemoryBytes: r.MemoryBytes, Speed: r.Speed,
		CPUBusy: s[loadindex.CPUBusy], RunQueue: s[loadindex.RunQueue], CPUPressure: s[loadindex.CPUPressure],
		MemoryUsed: s[loadindex.MemoryUsed], MemoryPressure: s[loadindex.MemoryPressure],
		DiskBusy: s[loadindex.DiskBusy], DiskPressure: s[loadindex.DiskPressure], NetworkBusy: s[loadindex.NetworkBusy],
		Extras: map[string]float64{},
	}
	for _, extra := range r.Extras {
		load.Extras[extra.Name] = extra.Taps[tap]
	}
	return load
}

func (hosts hostsResult) JSON() hostsJSON {
	var result hostsJSON
	for _, h := range hosts {
		host := hostJSON{Name: h.Name, Health: h.Health, Problem: h.Problem, Version: h.Report.Version, Jobs: h.Jobs, Index: h.Index}
		host.Labels, host.System, host.GPUs = h.Labels, h.Report.Platform, len(h.Report.GPUs)
		if h.Health == dispatcher.Up {
			host.Load = newLoadJSON(&h.Report, shownTap)
		}
		result.Hosts = append(result.Hosts, host)
	}
	return result
}

func (hosts hostsResult) Text() string {
	var text, problems strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Host\tHealth\tIndex\tJobs\tCores\tSpeed\tCPU\tQueue\tMemory\tDisk\tNetwork\tHas")
	for _, h := range hosts {
		if h.Health != dispatcher.Up {
			fmt.Fprintf(table, "%s\t%s\t-\t%d%s\n", h.Name, h.Health, h.Jobs, strings.Repeat("\t-", 8))
			fmt.Fprintf(&problems, "%s: %s\n", h.Name, h.Problem)
			continue
		}
		load := newLoadJSON(&h.Report, shownTap)
		fmt.Fprintf(table, "%s\t%s\t%.2f\t%d\t%.4g\t%.2f\t%.0f%%\t%.1f\t%.0f%%\t%.0f%%\t%.0f%%\t%s\n",
			h.Name, h.Health, h.Index, h.Jobs, load.Cores, load.Speed, 100*load.CPUBusy, load.RunQueue,
			100*load.MemoryUsed, 100*load.DiskBusy, 100*load.NetworkBusy, hostFeatures(h))
		if own := version.Current().Version; h.Report.Version != own {
			fmt.Fprintf(&problems, "%s: has usher %s, and this is %s; run: usher hosts setup\n", h.Name, page.Inert(h.Report.Version), own)
		}
	}
	_ = table.Flush() // into memory
	if problems.Len() > 0 {
		text.WriteString("\n" + problems.String())
	}
	return text.String()
}

// hostFeatures lists what --need can ask for.
func hostFeatures(h dispatcher.HostStatus) string {
	features := []string{page.Inert(h.Report.Platform), humanize.IBytes(uint64(h.Report.MemoryBytes))}
	if gpus := len(h.Report.GPUs); gpus > 0 {
		features = append(features, spelling.Counted(gpus, "GPU"))
	}
	return strings.Join(append(features, h.Labels...), ", ")
}
