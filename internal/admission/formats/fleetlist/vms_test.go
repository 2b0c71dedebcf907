package fleetlist

import (
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

func readList(text string, mapping ...string) (vms []VM, notices []string, err error) {
	file, err := textfile.New("vms.csv", strings.NewReader(text))
	if err != nil {
		return nil, nil, err
	}
	spec := &cluster.Spec{
		Resources: []string{"cpu", "memory"}, Pools: []cluster.Pool{{Capacity: cluster.Vector{32 * cluster.Unit, 128 * cluster.Unit}}},
	}
	return ReadVMs(file, Options{Map: mapping, Cluster: spec})
}

func readVMs(text string, mapping ...string) (string, error) {
	vms, _, err := readList(text, mapping...)
	var rows []string
	for _, vm := range vms {
		rows = append(rows, fmt.Sprint(vm.ID, vm.Nodes, vm.Demand))
	}
	return strings.Join(rows, "; "), err
}

func TestExportsGiveTheSameVMs(t *testing.T) {
	const want = "a[hv1] map[cpu:2 memory:1.5]; total-b[hv2] map[cpu:4 memory:8]"
	for name, export := range map[string][]string{
		"plain":       {"id,node,cpu,memory\na,hv1,2,1.5\ntotal-b,hv2,4,8\n"},
		"spreadsheet": {"\ufeffVMs;;;\r\n\r\nVM ID;Host;vCPUs;RAM (GB)\r\na;hv1;2;1,5\r\n;;;\r\ntotal-b;hv2;4;8\r\nTotal;;6;9,5\r\n"},
		"openstack": {`"ID","Name","Status","OS-EXT-SRV-ATTR:host","vcpus","memory_mb"
"a","web","ACTIVE","hv1",2,1536
"gone","web","DELETED","hv1",2,1536
"total-b","web","SHUTOFF","hv2",4,8192
`},
		"psql":   {" uuid | host | vcpus | memory_mb\n------+------+-------+-----\n a | hv1 | 2 | 1536\n total-b | hv2 | 4 | 8192\n(2 rows)\n"},
		"mapped": {"id,Label,Where,CPUs,Memory\n1,a,hv1,2,1536\n2,total-b,hv2,4,8192\n", "id=Label", "node=Where", "memory=Memory:Mi"},
	} {
		if got, err := readVMs(export[0], export[1:]...); err != nil || got != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestDoubtfulListsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "empty",
		"id,cpu\na,1\n":                      "--map node=COLUMN",
		"id,node,cpu\na,hv1,2\nb,h":          "cut short",
		"id,node\na,hv1\na,hv2\n":            "already on line 2",
		"id,node\n,hv1\n":                    "has no id",
		"id,node,cpu\na,hv1,1,5\n":           "more cells",
		"id,node,memory\na,hv1,4096\n":       "--map memory=memory:Mi",
		"id;node;memory (MB)\na;hv1;1.024\n": "--decimal",
	} {
		if _, err := readVMs(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAMissingSizeIsPointedOut(t *testing.T) {
	for text, want := range map[string]bool{
		"id,node,cpu,Arbeitsspeicher\na,hv1,2,4\n": true, "id,node,cpu,RAM\na,hv1,2,4\n": false, "id,node,type\na,hv1,B2\n": false,
	} {
		_, notices, err := readList(text)
		if err != nil || strings.Contains(fmt.Sprint(notices), "--map memory=COLUMN") != want {
			t.Errorf("%q: got %v, %v", text, notices, err)
		}
	}
}

func FuzzReadVMs(f *testing.F) {
	f.Add("VMs\nid;host;vCPUs;RAM (GB);price_per_hour;evictable\na;hv1;2;1,5;0,10 €;yes\nTotal;;2\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := readVMs(text); err != nil && !fault.IsInput(err) {
			t.Fatalf("%v does not blame the file", err)
		}
	})
}
