package console

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/page"
)

// Nodes shows how full each node is.
func Nodes(p view.NodePage) string {
	if len(p.Nodes) == 0 {
		return "No nodes.\n"
	}
	all := ledger.Amounts{}
	for _, node := range p.Nodes {
		maps.Copy(all, node.Capacity)
	}
	resources := slices.Sorted(maps.Keys(all))
	table := page.Table{Columns: append(textColumns("Node", "Pool", "State"), page.Column{Title: "Running"})}
	for _, resource := range resources {
		table.Columns = append(table.Columns, page.Column{Title: resource})
	}
	table.Columns = append(table.Columns, page.Column{Title: "Load index"})
	for _, node := range p.Nodes {
		state := string(node.State)
		if node.Overfull {
			state += ", overfull"
		}
		row := []string{node.Name, node.Pool, state, strconv.Itoa(node.Copies)}
		for _, resource := range resources {
			row = append(row, number(node.Used[resource].Float())+"/"+number(node.Capacity[resource].Float()))
		}
		index := "-"
		if node.LoadIndex > 0 {
			index = fmt.Sprintf("%.2f", node.LoadIndex)
		}
		table.Rows = append(table.Rows, append(row, index))
	}
	return page.TableText(table)
}

// Policies shows the live policy in words, and the latest switches.
func Policies(p view.Policies) string {
	const mostSwitches = 10
	headline := fmt.Sprintf("Version %d is live", p.Live.Version)
	if p.Pinned {
		headline += ", and pinned"
	}
	text := Lines(fmt.Sprintf("%s. It was %s on %s.", headline, p.Live.Origin, moment(p.Live.CreatedAt))) + "\n"
	table := page.Table{Columns: append([]page.Column{{Title: "Version"}, {Title: "Position"}}, textColumns("Since", "Pinned", "Why")...)}
	for _, s := range p.History[:min(len(p.History), mostSwitches)] {
		pinned := ""
		if s.Pinned {
			pinned = "yes"
		}
		table.Rows = append(table.Rows, []string{strconv.FormatInt(s.Version, 10), strconv.FormatInt(s.Position, 10), moment(s.At), pinned, s.Why})
	}
	return text + Lines(strings.Split(p.Live.Words, "\n")...) + "\n" + page.TableText(table)
}

// Events shows known events, in local time.
func Events(list view.EventList) string {
	const layout = "Mon 2006-01-02 15:04 MST"
	if len(list.Events) == 0 {
		return "No events.\n"
	}
	table := page.Table{Columns: append(textColumns("Event", "Type", "From", "To"), page.Column{Title: "Factor"}, page.Column{Title: "Note", IsText: true})}
	for _, e := range list.Events {
		if e.Type == "" {
			e.Type = "(all)"
		}
		table.Rows = append(table.Rows, []string{e.ID, e.Type, e.From.Local().Format(layout), e.To.Local().Format(layout), "×" + number(e.Factor), e.Note})
	}
	return page.TableText(table)
}
