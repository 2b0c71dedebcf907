package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/loadindex"
)

type hostsResult []dispatcher.HostStatus

type hostsJSON struct {
	Hosts []hostJSON `json:"hosts"`
}

type hostJSON struct {
	Name    string            `json:"name"`
	Health  dispatcher.Health `json:"health"`
	Problem string            `json:"problem,omitempty"`
	Jobs    int               `json:"jobs"`
	Index   float64           `json:"index,omitempty"`
	Load    *loadJSON         `json:"load,omitempty"`
}

type loadJSON struct {
	Cores          float64 `json:"cores"`
	MemoryBytes    int64   `json:"memory_bytes"`
	Speed          float64 `json:"speed"`
	CPUBusy        float64 `json:"cpu_busy"`
	RunQueue       float64 `json:"run_queue"`
	CPUPressure    float64 `json:"cpu_pressure"`
	MemoryUsed     float64 `json:"memory_used"`
	MemoryPressure float64 `json:"memory_pressure"`
	DiskBusy       float64 `json:"disk_busy"`
	DiskPressure   float64 `json:"disk_pressure"`
	NetworkBusy    float64 `json:"network_busy"`
}

func newLoadJSON(cores float64, memoryBytes int64, speed float64, s loadindex.Sample) *loadJSON {
	return &loadJSON{
		Cores: cores, MemoryBytes: memoryBytes, Speed: speed,
		CPUBusy: s[loadindex.CPUBusy], RunQueue: s[loadindex.RunQueue], CPUPressure: s[loadindex.CPUPressure],
		MemoryUsed: s[loadindex.MemoryUsed], MemoryPressure: s[loadindex.MemoryPressure],
		DiskBusy: s[loadindex.DiskBusy], DiskPressure: s[loadindex.DiskPressure], NetworkBusy: s[loadindex.NetworkBusy],
	}
}

func (hosts hostsResult) JSON() hostsJSON {
	var result hostsJSON
	for _, h := range hosts {
		host := hostJSON{Name: h.Name, Health: h.Health, Problem: h.Problem, Jobs: h.Jobs, Index: h.Index}
		if h.Health == dispatcher.Up {
			host.Load = newLoadJSON(h.Cores, h.MemoryBytes, h.Speed, h.Load)
		}
		result.Hosts = append(result.Hosts, host)
	}
	return result
}

func (hosts hostsResult) Text() string {
	var text, problems strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Host\tHealth\tIndex\tJobs\tCores\tSpeed\tCPU\tQueue\tMemory\tDisk\tNetwork")
	for _, h := range hosts {
		if h.Health != dispatcher.Up {
			fmt.Fprintf(table, "%s\t%s\t-\t%d%s\n", h.Name, h.Health, h.Jobs, strings.Repeat("\t-", 7))
			fmt.Fprintf(&problems, "%s: %s\n", h.Name, h.Problem)
			continue
		}
		fmt.Fprintf(table, "%s\t%s\t%.2f\t%d\t%.4g\t%.2f\t%.0f%%\t%.1f\t%.0f%%\t%.0f%%\t%.0f%%\n",
			h.Name, h.Health, h.Index, h.Jobs, h.Cores, h.Speed, 100*h.Load[loadindex.CPUBusy], h.Load[loadindex.RunQueue],
			100*h.Load[loadindex.MemoryUsed], 100*h.Load[loadindex.DiskBusy], 100*h.Load[loadindex.NetworkBusy])
	}
	_ = table.Flush() // into memory
	if problems.Len() > 0 {
		text.WriteString("\n" + problems.String())
	}
	return text.String()
}
