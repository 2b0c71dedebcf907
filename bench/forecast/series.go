package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/advice/projection"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest"
)

// A series is a public history. The forecaster's constants were chosen with the tuned ones in view.
type series struct {
	name  string
	tuned bool
	read  func(data, name string) (*projection.Hourly, error)
}

var all = []series{
	{"elb_request_count_8c0756", true, readNAB},
	{"nyc_taxi", true, readNAB},
	{"ec2_cpu_utilization_5f5533", false, readNAB},
	{"ec2_cpu_utilization_ac20cd", false, readNAB},
	{"ec2_network_in_257a54", false, readNAB},
	{"rds_cpu_utilization_cc0c53", false, readNAB},
	{"Azure arrivals, in all", false, func(data, _ string) (*projection.Hourly, error) { return readAzure(data, false) }},
	{"Azure arrivals, by type", false, func(data, _ string) (*projection.Hourly, error) { return readAzure(data, true) }},
}

// readNAB sums the samples of each hour, making up for missing ones by the mean of the others.
// The first and the last hour are partial, and are left out.
func readNAB(data, name string) (*projection.Hourly, error) {
	rows, err := kit.ReadRows(filepath.Join(data, "nab-cloudwatch", name+".csv"))
	if err != nil {
		return nil, err
	}
	var start time.Time
	var sums, samples []float64
	for _, row := range rows {
		at, err := time.Parse(time.DateTime, row[0])
		if err != nil {
			return nil, err
		}
		value, err := strconv.ParseFloat(row[1], 64)
		if err != nil {
			return nil, err
		}
		if start.IsZero() {
			start = at.Truncate(time.Hour)
		}
		hour := int(at.Sub(start).Hours())
		if hour > len(sums) {
			return nil, fmt.Errorf("%s has no sample in the hour before %s", name, row[0])
		}
		if hour == len(sums) {
			sums, samples = append(sums, 0), append(samples, 0)
		}
		sums[hour], samples[hour] = sums[hour]+value, samples[hour]+1
	}
	for hour := range sums {
		sums[hour] *= samples[1] / samples[hour]
	}
	return &projection.Hourly{
		Start: cluster.Millis(start.UnixMilli()) + cluster.Hour, Types: []*cluster.Name{{Text: name}}, Counts: [][]float64{sums[1 : len(sums)-1]},
	}, nil
}

func readAzure(data string, byType bool) (*projection.Hourly, error) {
	trace, _, err := ingest.Read(context.Background(), filepath.Join(data, "azure-vm", "trace.csv.gz"), nil, ingest.Options{})
	if err != nil {
		return nil, err
	}
	h := &projection.Hourly{Start: trace.Rows[0].Arrival / cluster.Hour * cluster.Hour, Types: trace.Types.All()}
	if !byType {
		h.Types = h.Types[:1]
	}
	hours := int((trace.Rows[len(trace.Rows)-1].Arrival - h.Start) / cluster.Hour)
	for range h.Types {
		h.Counts = append(h.Counts, make([]float64, hours))
	}
	for _, row := range trace.Rows {
		if hour := int((row.Arrival - h.Start) / cluster.Hour); hour < hours {
			h.Counts[min(row.Request.Type.Index, len(h.Types)-1)][hour]++
		}
	}
	return h, nil
}
