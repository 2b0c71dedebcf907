package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/ingest"
)

// The resources, in the order in which readNodes lists them.
const cpu, gpu = 0, 2

// load reads the nodes and the pods with the readers that users' files go through.
func load(folder, pods string) (*experiment, error) {
	scenario, err := readNodes(filepath.Join(folder, "openb_node_list_gpu_node.csv"))
	if err != nil {
		return nil, err
	}
	// Nothing departs here, so any column will do for the lifetime.
	trace, _, err := ingest.Read(context.Background(), filepath.Join(folder, "openb_pod_list_"+pods+".csv"), scenario, ingest.Options{Map: []string{
		"id=name", "arrival=creation_time", "lifetime=deletion_time",
		"cpu=cpu_milli:m", "memory=memory_mib:Mi", "gpu=num_gpu*gpu_milli:m", "selector=gpu_spec:model",
	}})
	if err != nil {
		return nil, err
	}
	return &experiment{scenario.Cluster, trace.Rows}, nil
}

// readNodes makes a pool of each kind of node. The columns are sn, cpu_milli, memory_mib, gpu and model.
func readNodes(path string) (*workload.Scenario, error) {
	rows, err := kit.ReadRows(path)
	if err != nil {
		return nil, err
	}
	var kinds []string
	counts := map[string]int{}
	for _, row := range rows {
		kind := fmt.Sprintf("capacity: {cpu: %sm, memory: %sMi, gpu: %s}, devices: [gpu], labels: {model: %s}", row[1], row[2], row[3], row[4])
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	var text strings.Builder
	for i, kind := range kinds {
		fmt.Fprintf(&text, "  - {name: pool%d, count: %d, %s}\n", i, counts[kind], kind)
	}
	return config.Parse(path, []byte("nodes:\n"+text.String()))
}
