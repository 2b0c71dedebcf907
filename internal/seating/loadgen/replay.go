package loadgen

import (
	"context"
	"errors"
	"sync"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/loadindex"
)

// The most load that a replay makes, whatever the series says. Memory is also held to half of what
// is available at the start.
const (
	MaxDuration           = 24 * time.Hour
	MaxTasksPerCore       = 8
	MaxMemoryBytes        = 2 << 30
	MaxDiskBytesPerSec    = 100e6
	MaxNetworkBytesPerSec = 125e6
	maxThreads            = 1024
)

// tick is how often the load follows the series.
const tick = 50 * time.Millisecond

// Replay is load to be put on this host.
type Replay struct {
	Series   *hostload.Series
	Speed    float64       // seconds of the series in one of the clock
	Duration time.Duration // the series starts again if it is shorter
	Dir      string        // on the disk to be loaded; "" for the temporary directory
}

// Made is what a replay did.
type Made struct {
	Seconds         float64 `json:"seconds"`
	CPUSeconds      float64 `json:"cpu_seconds"`
	PeakMemoryBytes int64   `json:"peak_memory_bytes"`
	DiskBytes       int64   `json:"disk_bytes"`
	NetworkBytes    int64   `json:"network_bytes"`
	// Capped names the resources on which the series asked for more than a replay makes.
	Capped []string `json:"capped"`
}

// A demand gives the load that is wanted now on one resource.
type demand func() float64

// Run makes the load until its time is up or ctx ends, and leaves nothing behind.
func (r Replay) Run(ctx context.Context) (Made, error) {
	host, err := hostload.NewSampler()
	if err != nil {
		return Made{}, err
	}
	now, _ := host.Averages()
	host.Close()
	used, memoryBytes := now[loadindex.MemoryUsed], float64(host.MemoryBytes())
	caps := hostload.Point{
		min(MaxTasksPerCore, maxThreads/host.Cores()), used + min((1-used)/2, MaxMemoryBytes/memoryBytes),
		MaxDiskBytesPerSec, MaxNetworkBytesPerSec,
	}

	made, start := Made{Capped: []string{}}, time.Now()
	timed, stop := context.WithTimeout(ctx, min(r.Duration, MaxDuration))
	defer stop()
	makers := [hostload.Resources]func(want demand, peak float64) error{
		hostload.CPU: func(want demand, peak float64) error {
			made.CPUSeconds = spin(timed, func() float64 { return want() * host.Cores() }, peak*host.Cores())
			return nil
		},
		hostload.Memory: func(want demand, _ float64) (err error) {
			made.PeakMemoryBytes, err = hold(timed, func() float64 { return (want() - used) * memoryBytes })
			return err
		},
		hostload.Disk: func(want demand, _ float64) (err error) {
			made.DiskBytes, err = loadDisk(timed, want, r.Dir)
			return err
		},
		hostload.Network: func(want demand, _ float64) (err error) {
			made.NetworkBytes, err = loadLoopback(timed, want)
			return err
		},
	}
	var failures [hostload.Resources]error
	var running sync.WaitGroup
	for resource := range hostload.Resources {
		peak := floats.Max(r.Series.Values(resource))
		if peak > caps[resource] {
			made.Capped = append(made.Capped, resource.String())
		}
		want := func() float64 {
			return min(r.Series.At(time.Since(start).Seconds() * r.Speed)[resource], caps[resource])
		}
		if peak > 0 {
			running.Go(func() {
				if failures[resource] = makers[resource](want, min(peak, caps[resource])); failures[resource] != nil {
					stop()
				}
			})
		}
	}
	<-timed.Done()
	running.Wait()
	made.Seconds = time.Since(start).Seconds()
	return made, errors.Join(ctx.Err(), errors.Join(failures[:]...))
}

// eachTick calls work with the seconds since its last call, until ctx ends or work fails.
func eachTick(ctx context.Context, every time.Duration, work func(elapsedSec float64) error) error {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		elapsed := time.Since(last)
		last = last.Add(elapsed)
		if err := work(min(elapsed, 4*every).Seconds()); err != nil { // a slow device gets no backlog
			return err
		}
	}
}
