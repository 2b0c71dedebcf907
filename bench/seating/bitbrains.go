package main

import (
	"errors"
	"io/fs"
	"os"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/hostsim"
)

// bitbrainsStepSec replays the five-minute steps ten times faster, so that the load moves within a run.
const bitbrainsStepSec = 30

// readBitbrains returns the VMs' loads, or none if the folder is absent. Most of the VMs are nearly
// idle, so each one's CPU, disk and network series is scaled to a set mean, and keeps only its shape.
func readBitbrains(dir string) ([][]hostsim.Load, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	all, err := hostload.ReadAllSeries(dir)
	if err != nil {
		return nil, err
	}
	var vms [][]hostsim.Load
	for _, series := range all {
		cpu, disk, network := scaled(series, hostload.CPU, 0.25), scaled(series, hostload.Disk, 0.2), scaled(series, hostload.Network, 0.15)
		loads := make([]hostsim.Load, len(series.Points))
		for i, point := range series.Points {
			loads[i] = hostsim.Load{CPU: cpu[i], Memory: point[hostload.Memory], Disk: disk[i], Network: network[i]}
		}
		vms = append(vms, loads)
	}
	return vms, nil
}

func scaled(series *hostload.Series, r hostload.Resource, mean float64) []float64 {
	const highest = 1.2 // as in the made-up background
	values := series.Values(r)
	factor := mean / max(1e-9, stat.Mean(values, nil))
	for i := range values {
		values[i] = min(highest, factor*values[i])
	}
	return values
}
