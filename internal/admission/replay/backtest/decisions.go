package backtest

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/csvcell"
)

// A decisionLog writes the decisions CSV in replay order: id, node, start where requests wait, the estimates if any,
// devices where the cluster has any, verdict, and evicted_by where requests are evictable.
type decisionLog struct {
	out                  *csv.Writer
	hasStart, hasDevices bool
	told                 *estimates // nil unless they were asked for
	record               []string
	seats                []place.Seat
	written              int              // rows
	early                map[int][]string // the records of rows that were decided before an earlier one
	held                 *heldDecisions   // nil unless requests are evictable
	err                  error
}

func newDecisionLog(w io.Writer, spec *cluster.Spec, hasStart, hasEvictedBy bool, told *estimates) *decisionLog {
	var held *heldDecisions
	if hasEvictedBy {
		held = &heldDecisions{out: w, evictedBy: map[int]string{}}
		w = &held.text
	}
	log := &decisionLog{
		out: csv.NewWriter(w), hasStart: hasStart, told: told, held: held, early: map[int][]string{},
		hasDevices: slices.ContainsFunc(spec.Pools, func(p cluster.Pool) bool { return len(p.Devices) > 0 }),
	}
	log.err = log.out.Write(log.recordOf("id", "node", "start", "expected_start", "latest_start", "devices", "verdict", "evicted_by"))
	return log
}

// write takes a row's verdict. It holds the seats of its sets until the last has come.
func (l *decisionLog) write(row int, id string, fleet *place.Fleet, e *scheduler.Event) {
	if e.Set == 0 {
		l.seats = l.seats[:0]
	}
	l.seats = append(l.seats, e.Seats...)
	if !e.IsLastSet() {
		return
	}
	var nodes, start, devices string
	if e.Kind == scheduler.Started {
		nodes = perSeat(l.seats, func(seat place.Seat) string { return fleet.Name(seat.Node) })
		if slices.ContainsFunc(l.seats, func(seat place.Seat) bool { return seat.Devices != 0 }) {
			devices = perSeat(l.seats, deviceList)
		}
		if l.hasStart {
			start = formatInstant(e.At)
		}
	}
	expected, latest := l.told.cells(row)
	record := l.recordOf(csvcell.Escape(id), csvcell.Escape(nodes), start, expected, latest, devices, e.Verdict.String(), "")
	if row > l.written {
		l.early[row] = slices.Clone(record)
		return
	}
	for ; record != nil && l.err == nil; record = l.early[l.written] {
		l.err = l.out.Write(record)
		if l.held != nil {
			l.held.endRow(l.out)
		}
		delete(l.early, l.written)
		l.written++
	}
}

func (l *decisionLog) recordOf(id, nodes, start, expected, latest, devices, verdict, evictedBy string) []string {
	l.record = append(l.record[:0], id, nodes)
	if l.hasStart {
		l.record = append(l.record, start)
	}
	if l.told != nil {
		l.record = append(l.record, expected, latest)
	}
	if l.hasDevices {
		l.record = append(l.record, devices)
	}
	l.record = append(l.record, verdict)
	if l.held != nil {
		l.record = append(l.record, evictedBy)
	}
	return l.record
}

func (l *decisionLog) flush() error {
	l.out.Flush()
	if l.held != nil {
		return l.held.flush()
	}
	return l.out.Error()
}

func perSeat(seats []place.Seat, describe func(place.Seat) string) string {
	if len(seats) == 1 {
		return describe(seats[0])
	}
	parts := make([]string, len(seats))
	for i, seat := range seats {
		parts[i] = describe(seat)
	}
	return strings.Join(parts, " ")
}

// deviceList reads "0+1" for a copy that holds its node's first two devices, and "-" for one that holds none.
func deviceList(seat place.Seat) string {
	var numbers []string
	for _, number := range seat.DeviceNumbers() {
		numbers = append(numbers, strconv.Itoa(number))
	}
	return cmp.Or(strings.Join(numbers, "+"), "-")
}
