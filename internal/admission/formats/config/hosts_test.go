package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
)

func describeNodes(spec *cluster.Spec) string {
	var nodes []string
	for _, pool := range spec.Pools {
		for i := range pool.Count {
			nodes = append(nodes, fmt.Sprint(pool.NodeName(i), pool.Capacity, pool.Largest(), pool.Labels["rack"]))
		}
	}
	return strings.Join(nodes, "; ")
}

func TestHostsKeepTheirNamesAndSizes(t *testing.T) {
	const two = "hv09[32 64] [8 64]a; hv10[32 64] [8 64]a"
	for file, want := range map[string]string{
		`nodes: [{names: [hv09, hv10], capacity: {cpu: 8, memory: 64}, overcommit: {cpu: 4}, labels: {rack: a}}]`:                                 two,
		`nodes: [{names: "hv[09:10]", count: 2, capacity: {cpu: 8, memory: 64}, overcommit: {CPU: "4:1"}, labels: {rack: a}}]`:                    two,
		"My hosts\n\nHypervisor Hostname;vCPUs;Memory MB;Rack;CPU allocation ratio\nhv09;8;65536;a;4,0\nhv10;8;65536;a;400%\nTotal;16;131072;;\n": two,
		"nodes:\n- names: r[1-2]n[1,3], x\n  capacity: {cpu: 1}":                                                                                  "r1n1[1] [1]; r1n3[1] [1]; r2n1[1] [1]; r2n3[1] [1]; x[1] [1]",
		`nodes: [{names: [a], capacity: {cpu: 3}, overcommit: {cpu: 1.1}}, {names: [b], capacity: {gpu: 1}}]`:                                     "a[3.3 0] [3 0]; b[0 1] [0 1]",
	} {
		s, err := Parse("hosts", []byte(file))
		if err != nil {
			t.Errorf("%s: %v", file, err)
		} else if got := describeNodes(s.Cluster); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", file, got, want)
		}
	}
}

func TestBadHostsAreRefused(t *testing.T) {
	for file, want := range map[string]string{
		`nodes: [{names: [a, a], capacity: {cpu: 1}}]`:                                              `"a" is already`,
		`nodes: [{count: 2, capacity: {cpu: 1}}, {names: [x, node-1], capacity: {cpu: 1}}]`:         `"node-1" is already`,
		`nodes: [{names: [a], count: 2, capacity: {cpu: 1}}]`:                                       "count is 2",
		`nodes: [{names: [], capacity: {cpu: 1}}]`:                                                  "lists no node",
		`nodes: [{names: "a[3-1]", capacity: {cpu: 1}}]`:                                            "range",
		`nodes: [{names: "a[1-3", capacity: {cpu: 1}}]`:                                             "range",
		`nodes: [{names: "a[1-9999][1-9999]", capacity: {cpu: 1}}]`:                                 "over 1000000 nodes",
		`nodes: [{capacity: {cpu: 1}, overcommit: {cpu: 0.5}}]`:                                     "from 1 to 1,000",
		`nodes: [{capacity: {cpu: 1}, overcommit: {memory: 2}}]`:                                    "not in the capacity",
		`nodes: [{capacity: {gpu: 1}, devices: [gpu], overcommit: {gpu: 2}}]`:                       "devices",
		"nodes: [{capacity: {cpu: 8}, overcommit: {cpu: 4}}]\ntypes: [{name: x, demand: {cpu: 9}}]": "fits no node",
		"host,cpu,memory\na,8,\n":                                                                   "has no memory",
		"host,cpu,memory\na,8,262144\n":                                                             "seems not to be in GiB",
		"host,cpu,memory\na,8,64\na,8,64\n":                                                         "already on line 2",
		"host,cpu,memory\na,8,64\nb,8":                                                              "cut short",
	} {
		if _, err := Parse("hosts", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func FuzzHosts(f *testing.F) {
	f.Add(`nodes: [{names: "r[1-2]n[01:03],x", capacity: {cpu: 8}, overcommit: {cpu: 150%}}]`)
	f.Add("host;cpu;RAM (GB);cpu_overcommit\na;8;64;4\n")
	f.Fuzz(func(t *testing.T, file string) {
		s, err := Parse("hosts", []byte(file))
		if err != nil {
			return
		}
		for _, pool := range s.Cluster.Pools {
			if pool.NodeNames != nil && len(pool.NodeNames) != pool.Count || !pool.Capacity.Covers(pool.Largest()) {
				t.Fatalf("the pool is %+v", pool)
			}
		}
	})
}
