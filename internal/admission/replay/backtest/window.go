package backtest

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Periods is how many equal parts the trace's time is cut into, for charts and for the bootstrap.
const Periods = 240

// A window is the time that counts: the period that the history covers.
type window struct {
	from, to cluster.Millis
}

func windowOf(trace *workload.Trace) window {
	if len(trace.Rows) == 0 {
		return window{}
	}
	from, to := trace.Period()
	return window{from, to}
}

func (w window) hours() float64 { return (w.to - w.from).Hours() }

// hoursRun returns how long a row runs inside the window, if it starts then.
func (w window) hoursRun(row *workload.Row, start cluster.Millis) float64 {
	return max(min(row.Lifetime, w.to-start), 0).Hours()
}

func (w window) middle(period int) cluster.Millis {
	return w.from + cluster.Millis(float64(w.to-w.from)*(float64(period)+0.5)/Periods)
}

// locate returns the period that holds an instant, and the share of that period still to come.
func (w window) locate(at cluster.Millis) (period int, rest float64) {
	position := Periods * ratio(float64(min(at, w.to)-w.from), float64(w.to-w.from))
	period = min(int(position), Periods-1)
	return period, float64(period+1) - position
}

// ratio is 0 where there is nothing to divide by.
func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
