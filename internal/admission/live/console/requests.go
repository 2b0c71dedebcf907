// Package console puts the service's answers into words and tables for a terminal.
// Every text in them is made inert, since any caller of the service may have chosen it.
package console

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/page"
)

// Lines joins lines, and leaves out those that are empty.
func Lines(lines ...string) string {
	var out strings.Builder
	for _, line := range lines {
		if line != "" {
			out.WriteString(page.Inert(line) + "\n")
		}
	}
	return out.String()
}

func moment(t time.Time) string { return t.Local().Format("Mon 2006-01-02 15:04:05 MST") }

func number(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 6, 64), 64) // it parses what it has written
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func textColumns(titles ...string) (columns []page.Column) {
	for _, title := range titles {
		columns = append(columns, page.Column{Title: title, IsText: true})
	}
	return columns
}

func demand(r *view.Request) string {
	var parts []string
	for _, resource := range slices.Sorted(maps.Keys(r.Demand)) {
		if amount := r.Demand[resource]; amount > 0 {
			parts = append(parts, resource+"="+amount.String())
		}
	}
	if r.Count > 1 {
		return fmt.Sprintf("%d × %s", r.Count, strings.Join(parts, ","))
	}
	return strings.Join(parts, ",")
}

func someNodes(nodes []string, most int) string {
	if len(nodes) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(nodes[:most], " "), len(nodes)-most)
	}
	return strings.Join(nodes, " ")
}

// prospect gives a request's estimates, but none after its patience ends: nobody is seen to start later, so those can be years off.
func prospect(r *view.Request) string {
	switch isPatient := r.GivesUpAt.IsZero(); {
	case isPatient || !r.LatestStart.After(r.GivesUpAt):
		return "expected to start " + moment(r.ExpectedStart) + ", and nine times in ten by " + moment(r.LatestStart)
	case !r.ExpectedStart.After(r.GivesUpAt):
		return "expected to start " + moment(r.ExpectedStart) + ", but may still be waiting when it gives up, " + moment(r.GivesUpAt)
	default:
		return "not expected to start before it gives up, " + moment(r.GivesUpAt)
	}
}

// Verdict says what became of a request, and why.
func Verdict(r view.Request, dryRun bool) string {
	const mostNodes = 20
	headline := r.ID + " is "
	if dryRun && r.Position == 0 {
		headline = r.ID + " would be "
	}
	if headline += string(r.Status); r.Status == ledger.Admitted {
		headline += " on " + someNodes(r.Nodes, mostNodes)
	}
	lines := []string{headline}
	for _, reason := range r.Reasons {
		lines = append(lines, "  "+reason)
	}
	if !r.ExpectedStart.IsZero() {
		lines = append(lines, "  "+prospect(&r))
	}
	if r.WaitsFor != "" {
		lines = append(lines, "  it waits for "+r.WaitsFor)
	}
	lines = append(lines, wayMade(&r, "  ")...)
	if r.Shadow != "" {
		lines = append(lines, "  in shadow mode; the policy's verdict: "+r.Shadow)
	}
	return Lines(lines...)
}

// wayMade says whom the caller must stop for a request, and when it may start.
func wayMade(r *view.Request, indent string) (lines []string) {
	const mostEvicted = 20
	if len(r.Evicts) > 0 {
		lines = append(lines, indent+"it evicts "+someNodes(r.Evicts, mostEvicted))
	}
	if !r.ReadyAt.IsZero() && r.Status == ledger.Admitted {
		lines = append(lines, indent+"its room is free at "+moment(r.ReadyAt))
	}
	return lines
}

// Request shows all that is known of a request.
func Request(r view.Request) string {
	var lines []string
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, fmt.Sprintf("%-9s %s", label, value))
		}
	}
	addTime := func(label string, t time.Time) {
		if !t.IsZero() {
			add(label, moment(t))
		}
	}
	add("Type", r.Type)
	add("Customer", r.Customer)
	add("User", r.User)
	add("Job", r.JobName)
	add("Demand", demand(&r))
	if len(r.Devices) > 0 {
		add("Devices", strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(r.Devices), "["), "]"))
	}
	if r.Slurm == nil { // Slurm has neither prices nor usher's policies
		add("Price", number(r.PricePerHour)+" an hour, for each copy")
	}
	addTime("Arrived", r.ArrivedAt)
	addTime("Started", r.StartedAt)
	addTime("Expires", r.ExpiresAt)
	addTime("Ended", r.EndedAt)
	add("Evictor", r.EvictedBy)
	addTime("Stop by", r.StopBy)
	if r.Slurm == nil {
		add("Policy", fmt.Sprintf("version %d, at position %d of the ledger", r.PolicyVersion, r.Position))
	}
	return Verdict(r, false) + slurmJob(r.Slurm) + "\n" + Lines(lines...)
}

// Requests shows a page of requests.
func Requests(p view.RequestPage) string {
	const mostNodes = 3
	if len(p.Requests) == 0 {
		return "No requests.\n"
	}
	table := page.Table{Columns: append(textColumns("ID", "Status", "Arrived", "Type", "Customer", "Demand", "Nodes"), page.Column{Title: "Price an hour"})}
	for _, r := range p.Requests {
		table.Rows = append(table.Rows, []string{
			r.ID, string(r.Status), r.ArrivedAt.Local().Format(time.DateTime), r.Type, r.Customer, demand(&r), someNodes(r.Nodes, mostNodes), number(r.PricePerHour),
		})
	}
	if p.Next == "" {
		return page.TableText(table)
	}
	return page.TableText(table) + Lines("For older ones, add --after "+p.Next)
}
