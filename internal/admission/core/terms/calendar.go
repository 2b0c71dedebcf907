package terms

import (
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Calendar says what time counts from.
type Calendar bool

// The calendars.
const (
	// Dated time counts from the Unix epoch. Windows follow UTC, and weeks start on Monday.
	Dated Calendar = true
	// Undated time starts a day, a week, a January and a year at 0.
	Undated Calendar = false
)

// window returns the start and the end of the window that holds an instant.
func (c Calendar) window(w workload.Window, at cluster.Millis) (from, to cluster.Millis) {
	every := func(length, origin cluster.Millis) (from, to cluster.Millis) {
		from = at - ((at-origin)%length+length)%length
		return from, from + length
	}
	year, month, _ := time.UnixMilli(int64(at)).UTC().Date()
	first := func(month time.Month) cluster.Millis {
		return cluster.Millis(time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	}
	switch w {
	case workload.PerDay:
		return every(cluster.Day, 0)
	case workload.PerWeek:
		const firstMonday = 4 * cluster.Day
		if c == Dated {
			return every(7*cluster.Day, firstMonday)
		}
		return every(7*cluster.Day, 0)
	case workload.PerMonth:
		return first(month), first(month + 1)
	case workload.PerYear:
		return first(time.January), first(time.December + 1)
	default:
		return -cluster.Forever, cluster.Forever
	}
}
