package slurm

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/model"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

// A publication is what the last cycle found. It is never changed.
type publication struct {
	status view.Slurm
	queue  *queueView
	index  func() *queueIndex
}

// publish shows callers the status and, unless it is nil, a new queue.
func (c *controller) publish(q *queueView) {
	status := &c.status
	if q == nil {
		q = c.published.Load().queue
	}
	status.Factors, status.NotEligible = 0, 0
	for i := range q.jobs {
		j := &q.jobs[i]
		if j.Phase == commands.Pending && !j.IsEligible(q.at) {
			status.NotEligible++
		}
		if j.Phase == commands.Pending && c.claim != nil && c.claim.Owns(j.ID, q.shown[j.Record]) {
			status.Factors++
		}
	}
	status.Version, status.Order, status.Cap = c.site.Config.Value("SLURM_VERSION"), c.ranking.Describe(), c.limit
	status.ReadAt, status.HistoryJobs, status.Trouble = view.Time(q.at), c.memory.Ended(), c.pace.trouble
	status.CycleSec, status.IntervalSec = c.pace.cycle.Seconds(), max(c.pace.interval, c.pace.base).Seconds()
	c.published.Store(&publication{*status, q, lazyIndex(q)})
}

func reservationsOf(site *model.Site) (reservations []view.SlurmReservation) {
	for _, r := range site.WholeNodeReservations() {
		reservations = append(reservations, view.SlurmReservation{Name: r.Name, From: view.Time(r.From), To: view.Time(r.To), Nodes: len(r.Nodes)})
	}
	slices.SortStableFunc(reservations, func(a, b view.SlurmReservation) int { return a.From.Compare(b.From) })
	return reservations
}

func accountsOf(site *model.Site) (accounts []view.SlurmAccount) {
	usage := map[string]float64{}
	for _, u := range site.Settings.Usage() {
		usage[u.Customer] += u.Amount
	}
	for _, c := range site.Settings.Site(&cluster.Spec{}).Customers {
		accounts = append(accounts, view.SlurmAccount{Name: c.Name, Parent: c.Parent, Shares: c.Share, Usage: usage[c.Name]})
	}
	return accounts
}

// Status implements mirror.Steerer.
func (c *controller) Status() *view.Slurm { return &c.published.Load().status }

// find returns the place of a job in the queue, or -1. The id of an array or of a heterogeneous job stands for its first
// part that waits, or else for its last.
func (q *queueView) find(id string) int {
	found := -1
	for i := range q.jobs {
		rest, isPart := strings.CutPrefix(q.jobs[i].ID, id)
		if isPart && rest == "" {
			return i
		}
		if isPart && (rest[0] == '_' || rest[0] == '+') && (found < 0 || q.jobs[found].Phase != commands.Pending) {
			found = i
		}
	}
	return found
}

// Request implements mirror.Steerer.
func (c *controller) Request(id string, lookUp func(id string) (view.Request, error)) (view.Request, error) {
	p := c.published.Load()
	q := p.queue
	place, isJob := p.index().places[id]
	if !isJob {
		place = q.find(id)
	}
	if place < 0 {
		return lookUp(id)
	}
	j, asked := &q.jobs[place], q.requests[place]
	r, err := lookUp(j.ID)
	if j.Phase == commands.Pending && (err != nil || r.Status != ledger.Waiting) {
		// The service has only the jobs that are eligible.
		r, err = view.Request{
			ID: j.ID, Status: ledger.Waiting, Nodes: []string{}, Type: asked.Type.Text, Customer: asked.Customer.Text,
			User: asked.User.Text, JobName: asked.JobName.Text, Demand: amountsOf(asked.Demand), Count: asked.Count,
		}, nil
	}
	if err != nil {
		return r, err
	}
	r.ArrivedAt = view.Time(j.Submit)
	if j.Ran() {
		r.StartedAt, r.EndedAt = view.Time(j.Start), view.Time(j.End)
	}
	if j.Phase != commands.Pending {
		return r, nil
	}
	r.Slurm = &view.SlurmJob{Reason: j.Reason, ExpectedStart: view.Time(j.Start), Priority: j.Priority, SiteFactor: q.shown[j.Record]}
	r.Reasons = []string{"Slurm has yet to start it"}
	if !j.WaitsForRoom() {
		r.Reasons = []string{"Slurm keeps it back (" + j.Reason + "), so usher leaves it alone and cannot say when it will start"}
		r.Start = view.Start{}
	} else if j.WaitsForReservation() && r.Slurm.ExpectedStart.After(r.ExpectedStart) && !r.ExpectedStart.IsZero() {
		// usher's plan knows of no reservation to come. Slurm's does, and no job that ends early brings a reservation's end nearer.
		delay := r.Slurm.ExpectedStart.Sub(r.ExpectedStart)
		r.Start = view.Start{ExpectedStart: r.Slurm.ExpectedStart, LatestStart: r.LatestStart.Add(delay), WaitsFor: "reserved nodes to come free"}
	}
	return r, nil
}
