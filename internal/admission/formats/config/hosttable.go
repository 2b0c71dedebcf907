package config

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/fleetlist"
	"github.com/usher/usher/internal/textfile"
)

// readHostTable makes a pool of each kind of host in a table.
func readHostTable(file *textfile.File) (*workload.Scenario, []string, error) {
	table, err := fleetlist.ReadHosts(file)
	if err != nil {
		return nil, nil, err
	}
	spec := &specBuilder{Spec: cluster.Spec{Resources: table.Resources}}
	hosts, lines := make([]cluster.Pool, len(table.Hosts)), map[string]int{}
	for i, host := range table.Hosts {
		hosts[i], lines[host.Name] = cluster.Pool{Name: host.Name, Capacity: host.Capacity, Labels: host.Labels}, host.Line
		err := checkNodeName(host.Name)
		for j, ratio := range host.Overcommit {
			if ratio != "" && err == nil {
				err = overcommit(&hosts[i], j, table.Resources[j], ratio)
			}
		}
		if err != nil {
			return nil, nil, textfile.Locate(err, file.Name, host.Line, "")
		}
	}
	for _, pool := range pooled(hosts) {
		if err := spec.addPool(pool); err != nil {
			return nil, nil, textfile.Locate(err, file.Name, lines[pool.NodeNames[0]], "")
		}
	}
	return &workload.Scenario{Cluster: spec.finish()}, table.Notices, nil
}
