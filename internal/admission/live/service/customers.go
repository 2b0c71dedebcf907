package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/customers"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/view"
)

// Customers returns a page of the customers whose names contain text in any letter case, those that use most first.
func (s *Service) Customers(ctx context.Context, text string, w Window) (view.CustomerPage, error) {
	if err := catalog.CheckText("text", text, catalog.MaxNameBytes); err != nil {
		return view.CustomerPage{}, err
	}
	all, err := s.countCustomers(ctx, "")
	if err != nil {
		return view.CustomerPage{}, err
	}
	text = strings.ToLower(text)
	all = slices.DeleteFunc(all, func(c view.Customer) bool { return !strings.Contains(strings.ToLower(c.Name), text) })
	rest := all[min(w.Offset, len(all)):]
	page := view.CustomerPage{Customers: rest[:min(w.Limit, len(rest))], Total: len(all)}
	return page, s.addUsage(ctx, page.Customers)
}

// Customer returns what is known of a customer. One that has never been seen has nothing.
func (s *Service) Customer(ctx context.Context, name string) (view.CustomerReport, error) {
	const mostChildren, evictionsListed = 100, 10
	if name == "" {
		return view.CustomerReport{}, failure.New(failure.Invalid, "the customer's name is empty")
	}
	if err := catalog.CheckText("name", name, catalog.MaxNameBytes); err != nil {
		return view.CustomerReport{}, err
	}
	if err := s.catalog().Spell(new(""), &name); err != nil {
		return view.CustomerReport{}, err
	}
	all, err := s.countCustomers(ctx, name)
	if err != nil {
		return view.CustomerReport{}, err
	}
	family := []view.Customer{all[slices.IndexFunc(all, func(c view.Customer) bool { return c.Name == name })]}
	for _, c := range all {
		if c.Parent == name && len(family) <= mostChildren {
			family = append(family, c)
		}
	}
	var lastEviction int64
	report, err := ask(ctx, s, func(l *leader) (view.CustomerReport, error) {
		lastEviction = l.journal.Head.Evictions
		return l.termsAndWaitsOf(name), nil
	})
	if err := cmp.Or(err, s.addUsage(ctx, family)); err != nil {
		return view.CustomerReport{}, err
	}
	_, anyCase := s.catalog().IgnoresCase("", name)
	evicted, err := s.options.Store.EvictedOf(ctx, name, anyCase, lastEviction, evictionsListed)
	if err != nil {
		return view.CustomerReport{}, s.unreadable(ctx, err)
	}
	report.Customer, report.Children = family[0], family[1:]
	report.Evicted, report.RecentEvictions = evicted.Count, evicted.Among
	for _, row := range evicted.Latest {
		report.LatestEvicted = append(report.LatestEvicted, view.RequestOf(row))
	}
	return report, nil
}

func (l *leader) termsAndWaitsOf(customer string) (r view.CustomerReport) {
	r.Promises = slices.DeleteFunc(l.accounts.promises(), func(p view.Promise) bool { return p.Customer != customer })
	r.EvictionPromises = slices.DeleteFunc(l.accounts.evictionPromises(), func(p view.EvictionPromise) bool {
		return p.Customer != customer
	})
	if w, found := l.waits.OfCustomer(customer); found {
		r.Waits = &view.Waits{
			Customer: customer, Started: w.Started, Dropped: w.Dropped, MeanSec: w.MeanSec, MedianSec: w.MedianSec, P99Sec: w.P99Sec,
		}
	}
	return r
}

// countCustomers lists all customers, with the one that is named even if nothing is known of it.
func (s *Service) countCustomers(ctx context.Context, named string) ([]view.Customer, error) {
	var (
		census    customers.Census
		next      int64
		resources []string
		capacity  cluster.Vector
	)
	err := s.inTurns(ctx, func(l *leader) bool {
		resources, capacity = l.catalog.Resources, slices.Clone(l.book.Scheduler.Fleet().TotalCapacity())
		next = l.book.ScanRunning(next, census.CountRunning)
		return next == 0
	})
	if err == nil {
		err = s.eachWaiter(ctx, census.CountWaiting)
	}
	if err != nil {
		return nil, err
	}
	scenario := s.Scenario()
	census.Include(named)
	for _, promise := range scenario.Terms.Promises {
		if promise.IsCustomer {
			census.Include(promise.Name)
		}
	}
	site := scenario.Cluster.Site
	if steerer := s.options.Steerer; steerer != nil {
		site, _ = customers.OfSlurm(steerer.Status().Accounts)
	}
	return census.List(site, resources, capacity), nil
}

// addUsage gives some customers their shares of the decayed usage, where that is kept.
func (s *Service) addUsage(ctx context.Context, some []view.Customer) (err error) {
	names := make([]string, len(some))
	for i := range some {
		names[i] = some[i].Name
	}
	var shares map[string]float64
	if steerer := s.options.Steerer; steerer != nil {
		_, shares = customers.OfSlurm(steerer.Status().Accounts)
	} else {
		shares, err = ask(ctx, s, func(l *leader) (map[string]float64, error) {
			if book := l.book.Scheduler.Shares(); book != nil {
				return book.UsageShares(l.journal.Now, names), nil
			}
			return nil, nil
		})
	}
	for i, name := range names {
		if share, kept := shares[name]; kept {
			some[i].UsageShare = &share
		}
	}
	return err
}
