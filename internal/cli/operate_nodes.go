package cli

import (
	"cmp"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/live/console"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/httpcall"
)

func newNodesCommand(o *operator) *cobra.Command {
	var pool, state string
	var overfull bool
	cmd := o.command("nodes", "List, add, cordon, drain or remove a running service's nodes", cobra.NoArgs, func([]string) error {
		nodes, err := o.allNodes(map[string]string{"pool": pool, "state": strings.ToLower(state), "overfull": strconv.FormatBool(overfull)})
		if err != nil {
			return err
		}
		return show(o, view.NodePage{Nodes: nodes}, console.Nodes)
	})
	cmd.Flags().StringVar(&pool, "pool", "", "only those of the pool with this `NAME`")
	cmd.Flags().StringVar(&state, "state", "", "only those in this `STATE`: open, cordoned, draining or dead")
	cmd.Flags().BoolVar(&overfull, "overfull", false, "only those on which more is recorded than they hold")
	setState := func(use, short string, state ledger.NodeState) *cobra.Command {
		return o.command(use, short, cobra.ExactArgs(1), func(args []string) error {
			call := httpcall.To(http.MethodPatch, "nodes", args[0])
			return askAndShow(o, httpcall.WithJSON(call, map[string]ledger.NodeState{"state": state}), nodeText)
		})
	}
	cmd.AddCommand(
		newAddNodeCommand(o), newDeadNodeCommand(o),
		setState("cordon NAME", "Place nothing new on a node", ledger.Cordoned),
		setState("uncordon NAME", "Open a cordoned, draining or dead node again", ledger.Open),
		setState("drain NAME", "Place nothing new on a node, and remove it once it is empty", ledger.Draining),
		o.command("remove NAME", "Remove a node on which nothing runs", cobra.ExactArgs(1), func(args []string) error {
			node, err := ask[view.Node](o, httpcall.To(http.MethodDelete, "nodes", args[0]))
			switch {
			case err != nil:
				return err
			case node.Name == "":
				return say(o, map[string]string{"name": args[0], "state": "unknown"}, args[0]+" is unknown, or is gone already; nothing changed")
			}
			return show(o, node, nodeText)
		}),
	)
	return cmd
}

func nodeText(node view.Node) string {
	return console.Nodes(view.NodePage{Nodes: []view.Node{node}})
}

// allNodes reads every page. With no filters it reads all the nodes.
func (o *operator) allNodes(filters map[string]string) ([]view.Node, error) {
	nodes, call := []view.Node{}, httpcall.To(http.MethodGet, "nodes")
	call.Query = map[string]string{"limit": strconv.Itoa(service.MaxPage)}
	maps.Copy(call.Query, filters)
	for {
		page, err := ask[view.NodePage](o, call)
		nodes = append(nodes, page.Nodes...)
		if err != nil || page.Next == "" {
			return nodes, err
		}
		call.Query["after"] = page.Next
	}
}

func newAddNodeCommand(o *operator) *cobra.Command {
	var capacity, labels []string
	var shape struct {
		Pool     string            `json:"pool,omitempty"`
		Capacity map[string]string `json:"capacity,omitempty"`
		Devices  []string          `json:"devices,omitempty"`
		Labels   map[string]string `json:"labels,omitempty"`
	}
	cmd := o.command("add NAME", "Add a node", cobra.ExactArgs(1), func(args []string) error {
		var errs [2]error
		shape.Capacity, errs[0] = pairsFlag("capacity", capacity)
		shape.Labels, errs[1] = pairsFlag("labels", labels)
		if err := cmp.Or(errs[:]...); err != nil {
			return err
		}
		return askAndShow(o, httpcall.WithJSON(httpcall.To(http.MethodPut, "nodes", args[0]), shape), nodeText)
	})
	cmd.Example = `  usher nodes add node-8 --pool node
  usher nodes add big-0 --pool big --capacity cpu=96,memory=384Gi,gpu=8 --devices gpu --labels model=A100`
	flags := cmd.Flags()
	flags.StringVar(&shape.Pool, "pool", "", "its pool's `NAME`")
	flags.StringSliceVar(&capacity, "capacity", nil, "what it has, as `RESOURCE=AMOUNT,...` (default: as the pool's other nodes)")
	flags.StringSliceVar(&shape.Devices, "devices", nil, "the `RESOURCES` that come as whole devices")
	flags.StringSliceVar(&labels, "labels", nil, "its labels, as `LABEL=VALUE,...`")
	return cmd
}
