package web_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/inventory"
)

func TestOverfullAndDeadNodesAreMarked(t *testing.T) {
	t.Parallel()
	c := newCloud(t, 2, cheap).start()
	page, err := c.service.Nodes(t.Context(), inventory.Query{})
	c.must(err)
	first := page.Nodes[0]
	_, err = c.service.Submit(t.Context(), "twice", catalog.Order{Demand: first.Capacity, Nodes: []string{first.Name, first.Name}})
	c.must(err)
	_, err = c.service.DeclareDead(t.Context(), page.Nodes[1].Name)
	c.must(err)
	tab := c.open()
	tab.Await("#nodes", "Overfull, and taking nothing new: 1 node", "Dead: 1 node, with 0 stranded")
	tab.Await("#nodes .heat .overfull", first.Name)
	tab.Await("#nodes .heat .dead", page.Nodes[1].Name)
}
