// Package reconcile brings the book into line with a control plane's list of its VMs.
//
// It plans every change before it makes the first, so a list is taken whole or not at all.
package reconcile

import (
	"cmp"
	"fmt"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/spelling"
)

// clockSkew is how far a list's time may be ahead of the service's.
const clockSkew = 5 * cluster.Second

// List is all the VMs that a control plane had at one time.
type List struct {
	AsOf cluster.Millis
	VMs  []VM
	// MaxReleased, if set, takes the place of the usual limit on how many running requests the list may lack.
	MaxReleased *int
	DryRun      bool
}

// VM is one of a List. For one that the book knows, only the nodes are needed. One with no nodes is left as it is.
type VM struct {
	ID string
	catalog.Order
}

// IDs checks and returns the ids of the VMs.
func (l *List) IDs() ([]string, error) {
	ids, seen := make([]string, len(l.VMs)), make(map[string]bool, len(l.VMs))
	for i := range l.VMs {
		vm := &l.VMs[i]
		if err := cmp.Or(catalog.CheckID(vm.ID), catalog.CheckPrice(vm.PricePerHour)); err != nil {
			return nil, failure.New(failure.Invalid, "in entry %d of the list, %v", i+1, err)
		}
		if seen[vm.ID] {
			return nil, failure.New(failure.Invalid, "%s is listed twice; keep one of the two", spelling.Quote(vm.ID))
		}
		ids[i], seen[vm.ID] = vm.ID, true
	}
	return ids, nil
}

// Run reports how the book differs from a list and, except in a dry run, mends that.
// The journal must have looked up the list's ids.
func Run(book *requests.Book, list *List) (view.Drift, error) {
	j := book.Journal
	if list.AsOf > j.Now+clockSkew {
		return view.Drift{}, failure.New(failure.Invalid, "as_of, %s, is still to come: the service's time is %s; check its time zone",
			inWords(list.AsOf), inWords(j.Now))
	}
	running, _ := book.Count()
	j.AllowWork(len(list.VMs) + running)
	p := &plan{book: book, asOf: min(list.AsOf, j.Now+1)}
	p.drift = view.Drift{AsOf: view.Time(list.AsOf), DryRun: list.DryRun, Listed: len(list.VMs), Changes: []view.Change{}}
	if err := p.make(list.VMs); err != nil {
		return view.Drift{}, err
	}
	p.drift.Overfull = p.overfull()
	switch refusal := p.refusal(list); {
	case list.DryRun:
		p.drift.Refusal = refusal
	case refusal != "":
		return view.Drift{}, failure.New(failure.Conflict, "nothing has been changed, since %s", refusal)
	default:
		p.apply()
	}
	return p.drift, nil
}

func inWords(at cluster.Millis) string { return view.Time(at).Format(time.RFC3339) }

// refusal says why a list is not to be trusted, or returns "".
func (p *plan) refusal(list *List) string {
	if latest := p.book.Journal.Head.ReconciledAsOf; p.asOf < latest {
		return fmt.Sprintf("a later list, as of %s, has been applied; export the VMs again", inWords(latest))
	}
	running, _ := p.book.Count()
	most := usualMostReleased(running)
	if len(list.VMs) == 0 {
		most = 0
	}
	if released := p.drift.Released; released > *cmp.Or(list.MaxReleased, &most) {
		return fmt.Sprintf("the list lacks %d of the %d running requests, such as %s, and may be cut short or name them otherwise; "+
			"if they have really gone, send max_released: %d (--max-released %[4]d)", released, running, spelling.Quote(p.gone[0].ID), released)
	}
	return ""
}

// usualMostReleased is a twentieth of the running requests. In a small fleet it is three, but under half.
func usualMostReleased(running int) int { return max(running/20, min(3, (running-1)/2)) }

func (p *plan) apply() {
	book, j := p.book, p.book.Journal
	book.Scheduler.Pause() // so that nobody who waits gets room that is only free halfway through
	defer book.Scheduler.Resume(j.Now)
	j.Head.ReconciledAsOf = p.asOf
	j.Touch()
	// Each row is dated just before the list, so that a corrected list of the same time can undo a mistake.
	for _, e := range p.gone {
		book.Release(e)
		e.AsOf, e.Reason = p.asOf-1, "released, since the list of VMs as of "+inWords(p.asOf)+" lacked it"
	}
	for _, s := range p.steps {
		e := s.entry
		if e != nil {
			e.Type = s.typeName
			book.Follow(e, s.request, s.nodes)
		} else {
			prepared, err := book.Catalog.Prepare(s.vm.ID, &s.vm.Order)
			if err != nil { // planning has made the same checks
				j.Fail(err)
				return
			}
			e = requests.NewEntry(prepared)
			book.Adopt(e, s.nodes)
		}
		e.AsOf = p.asOf - 1
	}
}
