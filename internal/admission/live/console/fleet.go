package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/spelling"
)

func troubledNodes(s *view.Status) (lines []string) {
	if s.OverfullNodes > 0 {
		lines = append(lines, fmt.Sprintf("Overfull, and taking nothing new: %s. See usher nodes --overfull.", spelling.Counted(s.OverfullNodes, "node")))
	}
	if s.DeadNodes > 0 {
		lines = append(lines, fmt.Sprintf("Dead: %s, with %d stranded there. See usher nodes --state dead.", spelling.Counted(s.DeadNodes, "node"), s.Stranded))
	}
	return lines
}

// Drift shows how the ledger differed from a list of VMs, with the first few changes of each kind.
func Drift(d view.Drift) string {
	const mostOfAKind, mostNodes = 10, 4
	outcome := "Added %d, moved %d, resized %d and released %d."
	if d.DryRun {
		outcome = "This would add %d, move %d, resize %d and release %d. Nothing has been changed."
	}
	lines := []string{
		fmt.Sprintf("%s listed as of %s, of which %d matched.", spelling.Counted(d.Listed, "VM"), moment(d.AsOf), d.Matched),
		fmt.Sprintf(outcome, d.Added, d.Moved, d.Resized, d.Released),
	}
	if d.Newer+d.Unplaced > 0 {
		lines = append(lines, fmt.Sprintf("Left alone: %d newer than the list, and %d listed with no node.", d.Newer, d.Unplaced))
	}
	if d.OnDeadNodes > 0 {
		lines = append(lines, fmt.Sprintf("Left alone: %d that the list still has on a dead node. If the node is back, run usher nodes uncordon first.",
			d.OnDeadNodes))
	}
	if len(d.Overfull) > 0 {
		lines = append(lines, "Overfull: "+spelling.List(d.Overfull)+".")
	}
	if d.Refusal != "" {
		lines = append(lines, "Without --dry-run it would be refused, since "+d.Refusal+".")
	}
	if len(d.Changes) == 0 {
		return Lines(lines...)
	}
	table, shown := page.Table{Columns: textColumns("VM", "Change", "In the ledger", "In the list")}, map[view.ChangeKind]int{}
	for _, c := range d.Changes {
		if shown[c.Kind]++; shown[c.Kind] <= mostOfAKind {
			was, is := withSize(someNodes(c.From, mostNodes), c.TypeWas, c.DemandWas), withSize(someNodes(c.To, mostNodes), c.Type, c.Demand)
			table.Rows = append(table.Rows, []string{c.ID, strings.ReplaceAll(string(c.Kind), "_", " "), was, is})
		}
	}
	text := Lines(lines...) + "\n" + page.TableText(table)
	if len(table.Rows) < len(d.Changes) {
		text += Lines(fmt.Sprintf("These are %d of %d; --json has them all.", len(table.Rows), len(d.Changes)))
	}
	return text
}

func withSize(nodes, typeName string, demand ledger.Amounts) string {
	parts := []string{cmp.Or(nodes, "-")}
	if typeName != "" {
		parts = append(parts, "type "+typeName)
	}
	for _, resource := range slices.Sorted(maps.Keys(demand)) {
		parts = append(parts, demand[resource].String()+" "+resource)
	}
	return strings.Join(parts, ", ")
}

// Evacuation shows where the requests of a dead node should go.
func Evacuation(e view.Evacuation) string {
	lines := []string{fmt.Sprintf("%s is dead. Moved: %d. Stranded: %d.", e.Node.Name, len(e.Moved), len(e.Stranded))}
	for _, r := range e.Moved {
		lines = append(lines, "  start "+r.ID+" on "+strings.Join(r.Nodes, " "))
		lines = append(lines, wayMade(&r, "    ")...)
	}
	for _, r := range e.Stranded {
		lines = append(lines, "  "+r.ID+" fits nowhere")
	}
	if len(e.Stranded) > 0 {
		lines = append(lines, "What fits nowhere stays booked there. Repeat this command once there is room, or release it.")
	}
	return Lines(lines...)
}

// Quote shows what an order would meet now.
func Quote(q view.Quote) string {
	price := "No price would get it admitted now."
	if q.LowestPrice != nil {
		price = "The lowest price that is admitted now is " + strconv.FormatFloat(*q.LowestPrice, 'f', -1, 64) + " an hour."
	}
	lines := []string{fmt.Sprintf("%s There is room for %d more.", price, q.Fits)}
	for _, reason := range q.Reasons {
		lines = append(lines, "  "+reason)
	}
	return Lines(lines...)
}
