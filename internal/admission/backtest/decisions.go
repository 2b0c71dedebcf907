package backtest

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/place"
	"github.com/usher/usher/internal/csvcell"
)

// A decisionLog writes the decisions CSV: id, node, devices where the cluster has any, and verdict.
type decisionLog struct {
	out        *csv.Writer
	hasDevices bool
	record     []string
}

func newDecisionLog(w io.Writer, spec *cluster.Spec) *decisionLog {
	log := &decisionLog{
		out:        csv.NewWriter(w),
		hasDevices: slices.ContainsFunc(spec.Pools, func(p cluster.Pool) bool { return len(p.Devices) > 0 }),
	}
	_ = log.writeRecord("id", "node", "devices", "verdict") // buffered, so flush reports any error
	return log
}

func (l *decisionLog) write(id string, fleet *place.Fleet, d *engine.Decision) error {
	var nodes, devices string
	if d.Verdict == engine.Admitted {
		nodes = perSeat(d.Seats, func(seat place.Seat) string { return fleet.Name(seat.Node) })
		if d.Seats[0].Devices != 0 {
			devices = perSeat(d.Seats, deviceList)
		}
	}
	return l.writeRecord(csvcell.Escape(id), csvcell.Escape(nodes), devices, d.Verdict.String())
}

func (l *decisionLog) writeRecord(id, nodes, devices, verdict string) error {
	l.record = append(l.record[:0], id, nodes)
	if l.hasDevices {
		l.record = append(l.record, devices)
	}
	l.record = append(l.record, verdict)
	return l.out.Write(l.record)
}

func (l *decisionLog) flush() error {
	l.out.Flush()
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

// deviceList reads "0+1" for a copy that holds its node's first two devices.
func deviceList(seat place.Seat) string {
	var numbers []string
	for _, number := range seat.DeviceNumbers() {
		numbers = append(numbers, strconv.Itoa(number))
	}
	return strings.Join(numbers, "+")
}
