package console

import (
	"fmt"
	"math"
	"time"

	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/spelling"
)

// slurmStatus takes the place of the policy and the revenue, neither of which means anything under Slurm.
func slurmStatus(s *view.Status) string {
	slurm := s.Slurm
	mode := fmt.Sprintf("%d waiting jobs have a site factor from usher, of up to %d points.", slurm.Factors, slurm.Cap)
	if s.Shadow {
		mode = fmt.Sprintf("In shadow mode: nothing is changed. Live, usher would add up to %d points to a job's priority.", slurm.Cap)
	}
	order := slurm.Order
	if slurm.StandsAside {
		order = "usher stands aside, and sets no factors, until its order is predicted to gain."
	}
	trouble := ""
	if slurm.Trouble != "" {
		trouble = "The queue was last read " + moment(slurm.ReadAt) + ", since " + slurm.Trouble
	}
	lines := []string{fmt.Sprintf("Slurm %s: %d running and %d waiting. %d of %d nodes are open.", slurm.Version, s.Running, s.Waiting, s.OpenNodes, s.Nodes),
		trouble, mode, order}
	const mostReservations = 5
	for _, r := range slurm.Reservations[:min(len(slurm.Reservations), mostReservations)] {
		lines = append(lines, fmt.Sprintf("The reservation %s has %s from %s to %s.", r.Name, spelling.Counted(r.Nodes, "node"), moment(r.From), moment(r.To)))
	}
	text := Lines(lines...) + "\n"
	p := slurm.Prediction
	if p == nil {
		return text + Lines(fmt.Sprintf("No prediction yet: %d jobs have ended so far.", slurm.HistoryJobs))
	}
	table := page.Table{Columns: append(textColumns(""),
		page.Column{Title: "Mean bounded slowdown"}, page.Column{Title: "Mean wait"}, page.Column{Title: "Widest tenth's 99% wait"})}
	row := func(name string, w view.SlurmWaits) {
		span := func(seconds float64) string { return (time.Duration(math.Round(seconds)) * time.Second).String() }
		table.Rows = append(table.Rows, []string{name, fmt.Sprintf("%.2f", w.MeanSlowdown), span(w.MeanSec), span(w.WideP99Sec)})
	}
	row("Slurm alone, simulated", p.Alone)
	row("With usher, simulated", p.WithUsher)
	row("As it happened", p.Recorded)
	return text + Lines(fmt.Sprintf("On the %d jobs since %s, usher's order is predicted to change the mean slowdown by %+.0f%%.",
		p.Jobs, moment(p.From), 100*p.SlowdownChange)) + "\n" + page.TableText(table)
}

// slurmJob gives Slurm's own view of a job that waits, to stand beside usher's.
func slurmJob(j *view.SlurmJob) string {
	if j == nil {
		return ""
	}
	estimate := "Slurm has no estimate of its start."
	if !j.ExpectedStart.IsZero() {
		estimate = "Slurm's own estimate, from the time limits, is " + moment(j.ExpectedStart) + "."
	}
	priority := fmt.Sprintf("Slurm gives the reason %s, and a priority of %d", j.Reason, j.Priority)
	if j.SiteFactor != 0 {
		priority += fmt.Sprintf(", with a site factor of %d", j.SiteFactor)
	}
	return Lines("  "+estimate, "  "+priority+".")
}
