package service

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const (
	// mostLeap is the largest change of the wall clock that the service follows.
	mostLeap = cluster.Hour
	// After a longer gap than suspectGap in the ledger, no live request ends unasked, and the history is not pruned
	// for doubtSpan.
	suspectGap, doubtSpan = 7 * cluster.Day, cluster.Day
)

// A clock is the wall clock, except that it goes on at its own pace when that leaps. A clock set far
// ahead would otherwise expire requests and prune the history. Only the loop uses it.
type clock struct {
	wall   func() cluster.Millis
	steady func() cluster.Millis // from any origin; nobody can set it
	log    *slog.Logger

	offset cluster.Millis // of the time from steady
	astray bool           // the wall clock is not being followed
	// Until steady reaches doubtUntil, the latest time that is sure to have come is sureAt.
	sureAt, doubtUntil cluster.Millis
}

// newClock takes a given now, which may be nil, on trust.
func newClock(now func() cluster.Millis, log *slog.Logger) *clock {
	c := &clock{wall: now, steady: now, log: log}
	if now == nil {
		began := time.Now()
		c.wall = func() cluster.Millis { return cluster.Millis(time.Now().UnixMilli()) }
		c.steady = func() cluster.Millis { return cluster.Millis(time.Since(began).Milliseconds()) }
		c.offset = c.wall()
	}
	return c
}

func (c *clock) now() cluster.Millis {
	wall, steady := c.wall(), c.steady()
	own, wasAstray := steady+c.offset, c.astray
	if c.astray = max(wall-own, own-wall) > mostLeap; !c.astray {
		c.offset = wall - steady
		return wall
	}
	if !wasAstray {
		c.log.Error("the system's clock is over an hour from the service's, which keeps its own time; set the clock or, if it is right, restart",
			"system", view.Time(wall), "service", view.Time(own))
	}
	return own
}

// resume goes on from a ledger that was last changed at that time.
func (c *clock) resume(changedAt cluster.Millis) {
	switch gap := c.now() - changedAt; {
	case gap < -mostLeap: // time would stand still until the wall clock had caught up
		c.offset, c.astray = c.offset-gap, true
		c.log.Error("the ledger is ahead of the system's clock, so the service goes on from the ledger's time; check the clock", "ledger", view.Time(changedAt))
	case gap > suspectGap:
		c.sureAt, c.doubtUntil = changedAt, c.steady()+doubtSpan
		c.log.Warn("the ledger was last changed over a week ago; if that is wrong, check the clock. Nothing more is pruned for a day", "ledger", view.Time(changedAt))
	}
}

// surely returns a time that has come, even if the wall clock or the ledger is wrongly ahead.
func (c *clock) surely() cluster.Millis {
	if c.steady() < c.doubtUntil {
		return c.sureAt
	}
	return min(c.now(), c.wall())
}

// checkGap refuses a start that would end live requests after a suspect gap. If the clock is wrong they still run,
// and their nodes would be sold twice.
func (c *clock) checkGap(changedAt cluster.Millis, held []*ledger.Request) error {
	now, due := c.now(), 0
	if now-changedAt <= suspectGap {
		return nil
	}
	for _, row := range held {
		expired := row.Status == ledger.Admitted && row.ExpiresAfter > 0 && row.ExpiresAfter <= now-row.Start
		if expired || row.Status == ledger.Waiting && row.Patience <= now-row.Arrival {
			due++
		}
	}
	if due == 0 {
		return nil
	}
	const layout = "2006-01-02 15:04 MST"
	return fault.Usage(
		fmt.Sprintf("the clock says %s, but the ledger was last written at %s, and starting now would end %s",
			view.Time(now).Format(layout), view.Time(changedAt).Format(layout), spelling.Counted(due, "live request")),
		"set the clock; or, if it is right, start once with --trust-clock")
}
