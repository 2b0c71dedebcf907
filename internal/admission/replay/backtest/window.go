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

// A stay is a row's time in the cluster, in periods.
type stay struct {
	first, last         int
	firstRest, lastRest float64
}

func (w window) stayOf(row *workload.Row, start cluster.Millis) (s stay) {
	s.first, s.firstRest = w.locate(start)
	s.last, s.lastRest = w.locate(start + row.Lifetime)
	return s
}

// A level averages, over each period, a sum of amounts that come and go.
// Adding one takes the same time however many periods it lasts.
type level struct {
	partial, step [Periods]float64
}

func (l *level) add(s stay, amount float64) {
	l.partial[s.first] += amount * s.firstRest
	l.partial[s.last] -= amount * s.lastRest
	if s.first != s.last {
		l.step[s.first] += amount
		l.step[s.last] -= amount
	}
}

func (l *level) means() []float64 {
	means, whole := make([]float64, Periods), 0.0
	for period := range means {
		means[period] = max(whole+l.partial[period], 0)
		whole += l.step[period]
	}
	return means
}

func newSeries(count int) [][]float64 {
	series := make([][]float64, count)
	for i := range series {
		series[i] = make([]float64, Periods)
	}
	return series
}

// ratio is 0 where there is nothing to divide by.
func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
