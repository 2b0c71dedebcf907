package share

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A meter is usage that grows by what runs, and decays.
type meter struct {
	usage  float64 // as of at
	at     cluster.Millis
	perSec float64
}

func seconds(m cluster.Millis) float64 { return float64(m) / float64(cluster.Second) }

// usageAt solves
//
//	d usage / dt = perSec − decayPerSec × usage
func (m *meter) usageAt(now cluster.Millis, decayPerSec float64) float64 {
	if now <= m.at {
		return m.usage
	}
	lost := -math.Expm1(-decayPerSec * seconds(now-m.at))
	return m.usage + lost*(m.perSec/decayPerSec-m.usage)
}

func (m *meter) advance(now cluster.Millis, decayPerSec float64) {
	m.usage, m.at = m.usageAt(now, decayPerSec), now
}

func (b *Book) usagePerSec(r *cluster.Request) float64 {
	if b.billing == nil {
		return min(r.ClusterShare(b.fleet.TotalCapacity()), 1)
	}
	sum, largest := 0.0, 0.0
	for j, weight := range b.billing {
		billed := weight * r.Demand[j].Float() * float64(r.Count)
		sum, largest = sum+billed, max(largest, billed)
	}
	if b.site.BillsLargest {
		return largest
	}
	return sum
}

// Reading is a user's usage as of some time.
type Reading struct {
	cluster.Usage
	At cluster.Millis
}

// begin takes in the site's usage when the time is first known.
func (b *Book) begin(now cluster.Millis) {
	if b.begun {
		return
	}
	b.begun = true
	for _, usage := range b.site.Usage {
		b.SetUsage(now, []Reading{{usage, now}})
	}
}

// SetUsage replaces the usage of those users. What they run now counts as having run since each reading.
func (b *Book) SetUsage(now cluster.Millis, readings []Reading) {
	b.begin(now)
	for _, reading := range readings {
		user := b.user(reading.Customer, reading.User)
		since := meter{reading.Amount, reading.At, user.perSec}
		change := since.usageAt(now, b.decayPerSec) - user.usageAt(now, b.decayPerSec)
		for a := user; a != b.root; a = a.parent {
			a.advance(now, b.decayPerSec)
			a.usage = max(a.usage+change, 0)
		}
		b.noteChanged(user)
	}
}

// Usage returns that of every user who has any, in order of name.
func (b *Book) Usage(now cluster.Millis) []cluster.Usage {
	b.begin(now)
	var all []cluster.Usage
	for key, a := range b.users {
		if amount := a.usageAt(now, b.decayPerSec); amount > 0 {
			all = append(all, cluster.Usage{Customer: key.customer, User: key.user, Amount: amount})
		}
	}
	slices.SortFunc(all, func(a, b cluster.Usage) int {
		return cmp.Or(cmp.Compare(a.Customer, b.Customer), cmp.Compare(a.User, b.User))
	})
	return all
}

func (b *Book) noteChanged(user *Account) {
	if !user.changed {
		user.changed, b.changed = true, append(b.changed, user)
	}
}

// Changes returns a reading for each user whose running requests or usage were changed since the last call.
// With those that run, the latest readings give every usage at any later time.
func (b *Book) Changes() []Reading {
	readings := make([]Reading, len(b.changed))
	for i, a := range b.changed {
		readings[i] = Reading{cluster.Usage{Customer: a.parent.name, User: a.name, Amount: a.usage}, a.at}
		a.changed = false
	}
	b.changed = b.changed[:0]
	return readings
}
