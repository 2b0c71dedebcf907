package api

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/usher/usher/internal/admission/live/view"
)

// collectSlurm sends the series of usher slurm, if that is what runs.
func collectSlurm(out chan<- prometheus.Metric, s *view.Slurm) {
	if s == nil {
		return
	}
	send := func(kind prometheus.ValueType, name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("usher_slurm_"+name, help, nil, nil), kind, value)
	}
	send(prometheus.GaugeValue, "up", "1 if the last cycle succeeded.", oneIf(s.Trouble == ""))
	send(prometheus.CounterValue, "cycles_total", "Cycles that succeeded.", float64(s.Cycles))
	send(prometheus.GaugeValue, "cycle_seconds", "How long the last cycle took.", s.CycleSec)
	send(prometheus.GaugeValue, "interval_seconds", "From the start of the last cycle to that of the next.", s.IntervalSec)
	send(prometheus.CounterValue, "writes_total", "Updates of site factors sent to Slurm.", float64(s.Writes))
	send(prometheus.GaugeValue, "factors", "Waiting jobs that have a site factor from usher.", float64(s.Factors))
	send(prometheus.GaugeValue, "cap", "The largest site factor that usher sets.", float64(s.Cap))
	if s.Prediction != nil {
		send(prometheus.GaugeValue, "predicted_slowdown_change_share", "What usher's order does to the mean bounded slowdown, by simulation.",
			s.Prediction.SlowdownChange)
	}
}
