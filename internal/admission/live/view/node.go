package view

import "github.com/usher/usher/internal/admission/live/ledger"

// Node is what callers are told of a node.
type Node struct {
	Name      string            `json:"name"`
	Pool      string            `json:"pool"`
	State     ledger.NodeState  `json:"state" enum:"open,cordoned,draining,dead,removed"`
	Capacity  ledger.Amounts    `json:"capacity"`
	Used      ledger.Amounts    `json:"used"`
	Physical  ledger.Amounts    `json:"physical,omitempty" doc:"What the host really has, where its capacity is overcommitted."`
	Overfull  bool              `json:"overfull" doc:"More is recorded on it than it holds, so it takes nothing new."`
	Labels    map[string]string `json:"labels,omitempty"`
	Copies    int               `json:"copies" doc:"How many copies of requests run on it."`
	LoadIndex float64           `json:"load_index,omitempty" doc:"Its agent's latest report, unless that is stale."`
}

// NodePage is a page of nodes, in the order in which they joined.
type NodePage struct {
	Nodes []Node `json:"nodes"`
	Next  string `json:"next,omitempty" doc:"Pass it as after to get the next page."`
}
