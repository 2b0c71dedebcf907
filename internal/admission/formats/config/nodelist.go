package config

import (
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/jsonlist"
	"github.com/usher/usher/internal/admission/formats/kubelist"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

const nodeListFix = "give the output of kubectl get nodes -o json"

type kubeNode struct {
	Kind     string            `json:"kind"`
	Metadata kubelist.Metadata `json:"metadata"`
	Spec     struct {
		Unschedulable bool `json:"unschedulable"`
		Taints        []struct {
			Key    string `json:"key"`
			Effect string `json:"effect"`
		} `json:"taints"`
	} `json:"spec"`
	Status struct {
		Allocatable kubelist.Quantities `json:"allocatable"`
	} `json:"status"`
}

// access tells a node that takes no ordinary pod from one that only asks for a toleration.
func (n *kubeNode) access() (closed, tainted bool) {
	for _, taint := range n.Spec.Taints {
		if taint.Effect != "PreferNoSchedule" {
			tainted = true
			closed = closed || taint.Key == "node-role.kubernetes.io/control-plane" || taint.Key == "node-role.kubernetes.io/master"
		}
	}
	return closed || n.Spec.Unschedulable, tainted
}

// nodeList holds each open node as a pool of one, until all the labels are known.
type nodeList struct {
	spec            specBuilder
	open            []cluster.Pool
	lines           map[string]int
	closed, tainted []string
}

func readNodeList(file string, text io.Reader) (*workload.Scenario, []string, error) {
	list := &nodeList{lines: map[string]int{}}
	err := jsonlist.Each(file, text, kubelist.Layout, func(node *kubeNode, line int) error {
		return textfile.Locate(list.add(node, line), file, line, "")
	})
	if err != nil {
		return nil, nil, err
	}
	if len(list.open) == 0 {
		return nil, nil, fault.At(file, 0, "lists no schedulable node", nodeListFix)
	}
	for _, pool := range pooled(withoutOwnLabels(list.open)) {
		if err := list.spec.addPool(pool); err != nil {
			return nil, nil, textfile.Locate(err, file, list.lines[pool.NodeNames[0]], "")
		}
	}
	var notices []string
	if len(list.closed) > 0 {
		notices = append(notices, file+": left out as unschedulable (cordoned or control plane): "+spelling.List(list.closed))
	}
	if len(list.tainted) > 0 {
		notices = append(notices, file+": taints are not modelled, so any request may use: "+spelling.List(list.tainted))
	}
	return &workload.Scenario{Cluster: list.spec.finish()}, notices, nil
}

func (l *nodeList) add(node *kubeNode, line int) error {
	name := node.Metadata.Name
	if node.Kind != "" && node.Kind != "Node" {
		return fault.Usage("this is a "+spelling.Quote(node.Kind)+", not a Node", nodeListFix)
	}
	if err := checkNodeName(name); err != nil {
		return err
	}
	if first, repeated := l.lines[name]; repeated {
		return fault.Usage(fmt.Sprintf("node %q is already on line %d", name, first), "keep one of the two")
	}
	if l.lines[name] = line; len(l.lines) > cluster.MaxNodes {
		return fault.Usage(fmt.Sprintf("there are over %d nodes", cluster.MaxNodes), "model a part of the cluster")
	}
	closed, tainted := node.access()
	if closed {
		l.closed = append(l.closed, name)
		return nil
	}
	if tainted {
		l.tainted = append(l.tainted, name)
	}
	capacity, err := l.capacity(node.Status.Allocatable)
	l.open = append(l.open, cluster.Pool{Name: name, Capacity: capacity, Labels: node.Metadata.Labels})
	return err
}

func (l *nodeList) capacity(allocatable kubelist.Quantities) (cluster.Vector, error) {
	amounts, err := allocatable.Amounts(units.Down)
	if err != nil {
		return nil, err
	}
	var capacity cluster.Vector
	for _, resource := range kubelist.Names(amounts) {
		if strings.HasPrefix(resource, "attachable-volumes-") { // no container requests these
			continue
		}
		j, err := l.spec.resource(resource)
		if err != nil {
			return nil, err
		}
		capacity = padded(capacity, j+1)
		capacity[j] = amounts[resource]
	}
	if capacity == nil {
		return nil, fault.Usage("the node has nothing under status.allocatable", nodeListFix)
	}
	return capacity, nil
}

// withoutOwnLabels drops the labels that only tell one node from another.
func withoutOwnLabels(nodes []cluster.Pool) []cluster.Pool {
	unique := uniqueLabels(nodes)
	for _, node := range nodes {
		maps.DeleteFunc(node.Labels, func(label, value string) bool {
			return unique[label] || value == node.Name || strings.HasSuffix(label, "/hostname") || strings.HasSuffix(label, "/instance-id")
		})
	}
	return nodes
}

// pooled joins the nodes, each a pool of one, that differ only in their name.
func pooled(nodes []cluster.Pool) []cluster.Pool {
	var pools []cluster.Pool
	places := map[string]int{}
	for _, node := range nodes {
		key := fmt.Sprintf("%d %d %q", node.Capacity, node.Physical, node.Labels) // maps print in key order
		i, found := places[key]
		if !found {
			i, places[key] = len(pools), len(pools)
			pools = append(pools, cluster.Pool{
				Name: "pool" + strconv.Itoa(i), Capacity: node.Capacity, Physical: node.Physical, Labels: node.Labels,
			})
		}
		pools[i].Count++
		pools[i].NodeNames = append(pools[i].NodeNames, node.Name)
	}
	return pools
}

// uniqueLabels finds the labels that many nodes have, each with a value of its own.
func uniqueLabels(nodes []cluster.Pool) map[string]bool {
	const many = 10 // fewer may be zones or models that happen to differ
	carriers, values := map[string]int{}, map[string]map[string]bool{}
	for _, node := range nodes {
		for label, value := range node.Labels {
			if carriers[label]++; values[label] == nil {
				values[label] = map[string]bool{}
			}
			values[label][value] = true
		}
	}
	unique := map[string]bool{}
	for label, count := range carriers {
		unique[label] = count >= many && len(values[label]) == count
	}
	return unique
}
