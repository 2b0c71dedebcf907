package api

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/service"
)

const (
	// MaxTypeLabels bounds the types that metrics name. The cluster file's come first.
	MaxTypeLabels = 50
	otherTypes    = "(other)"
	maxScrapes    = 8
)

// metrics is the service's Observer.
type metrics struct {
	registry                    *prometheus.Registry
	calls, decisions, evictions *prometheus.CounterVec
	callSeconds                 *prometheus.HistogramVec
	commitSeconds, commitCalls  prometheus.Histogram
	commitFailures              prometheus.Counter

	mutex      sync.Mutex
	typeLabels map[string]string
}

func newMetrics(types []workload.Type) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with, seconds := promauto.With(registry), []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5}
	m := &metrics{
		registry: registry, typeLabels: map[string]string{},
		calls: with.NewCounterVec(prometheus.CounterOpts{
			Name: "usher_http_requests_total", Help: "HTTP calls answered."}, []string{"route", "code"}),
		callSeconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "usher_http_request_duration_seconds", Help: "Time to answer an HTTP call.", Buckets: seconds}, []string{"route"}),
		decisions: with.NewCounterVec(prometheus.CounterOpts{
			Name: "usher_decisions_total", Help: "Durable decisions by this replica."}, []string{"type", "verdict"}),
		evictions: with.NewCounterVec(prometheus.CounterOpts{
			Name: "usher_evictions_total", Help: "Durable evictions by this replica."}, []string{"type"}),
		commitSeconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "usher_commit_duration_seconds", Help: "Time to commit to the ledger.", Buckets: seconds}),
		commitCalls: with.NewHistogram(prometheus.HistogramOpts{
			Name: "usher_commit_calls", Help: "Calls that share one commit.", Buckets: prometheus.ExponentialBuckets(1, 4, 7)}),
		commitFailures: with.NewCounter(prometheus.CounterOpts{
			Name: "usher_commit_failures_total", Help: "Commits that failed."}),
	}
	for i := range types {
		m.typeLabel(types[i].Name())
	}
	return m
}

func (m *metrics) typeLabel(name string) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if label, known := m.typeLabels[name]; known {
		return label
	}
	if len(m.typeLabels) == MaxTypeLabels {
		return otherTypes
	}
	m.typeLabels[name] = strings.ToValidUTF8(name, "?")
	return m.typeLabels[name]
}

// Decided is for service.Observer.
func (m *metrics) Decided(typeName, verdict string) {
	m.decisions.WithLabelValues(m.typeLabel(typeName), verdict).Inc()
}

// Evicted is for service.Observer.
func (m *metrics) Evicted(typeName string) { m.evictions.WithLabelValues(m.typeLabel(typeName)).Inc() }

// Committed is for service.Observer.
func (m *metrics) Committed(calls int, took time.Duration, err error) {
	if err != nil {
		m.commitFailures.Inc()
		return
	}
	m.commitSeconds.Observe(took.Seconds())
	m.commitCalls.Observe(float64(calls))
}

func (m *metrics) handler(more ...prometheus.Collector) http.Handler {
	others := prometheus.NewRegistry()
	others.MustRegister(more...)
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, others}, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// scrapes serves the metrics. A scrape needs no token, but gets the revenue only if it could read /v1 too.
func (rt *router) scrapes() http.Handler {
	public, private := rt.metrics.handler(statusCollector{rt.service, false}), rt.metrics.handler(statusCollector{rt.service, true})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rt.keys.empty() || rt.keys.heldBy(r) >= readRole {
			private.ServeHTTP(w, r)
		} else {
			public.ServeHTTP(w, r)
		}
	})
}

// A statusCollector asks the service for its state at each scrape. Only the leader has one to give.
type statusCollector struct {
	service     *service.Service
	withRevenue bool
}

// Describe is for prometheus.Collector. It says nothing, as the series come and go.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

// Collect is for prometheus.Collector.
func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	send := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("usher_"+name, help, nil, labels), kind, value)
	}
	gauge := func(name, help string, value float64) { send(prometheus.GaugeValue, name, help, value, nil) }

	gauge("leading", "1 if this replica leads and has recovered.", oneIf(c.service.Leading()))
	ctx, cancel := context.WithTimeout(context.Background(), probeTime)
	defer cancel()
	status, err := c.service.Status(ctx)
	if err != nil {
		return
	}
	collectSlurm(out, status.Slurm)
	gauge("ledger_position", "The position of the latest change.", float64(status.Position))
	gauge("nodes", "Nodes in the cluster.", float64(status.Nodes))
	gauge("open_nodes", "Nodes that take requests.", float64(status.OpenNodes))
	gauge("overfull_nodes", "Nodes on which more is recorded than they hold.", float64(status.OverfullNodes))
	gauge("dead_nodes", "Nodes that have been declared dead.", float64(status.DeadNodes))
	gauge("stranded_copies", "Copies of requests that are still booked on dead nodes.", float64(status.Stranded))
	gauge("running_requests", "Requests admitted and not yet released.", float64(status.Running))
	gauge("broken_promises", "Promises that are over their share in the present window.", float64(status.BrokenPromises))
	gauge("waiting_requests", "Requests that wait for room.", float64(status.Waiting))
	gauge("policy_version", "The version of the live policy.", float64(status.PolicyVersion))
	gauge("policy_pinned", "1 if the live policy is pinned.", oneIf(status.Pinned))
	gauge("shadow", "1 in shadow mode.", oneIf(status.Shadow))
	gauge("training", "1 while a policy is being trained.", oneIf(status.Training.Running))
	if c.withRevenue {
		gauge("revenue_per_hour", "What the running requests pay.", status.RevenuePerHour)
	}
	for resource, capacity := range status.Capacity {
		labels := prometheus.Labels{"resource": resource}
		send(prometheus.GaugeValue, "capacity", "The capacity of the open nodes.", capacity.Float(), labels)
		send(prometheus.GaugeValue, "used", "What is in use on the open nodes.", status.Used[resource].Float(), labels)
	}
	t := status.Training
	for outcome, runs := range map[string]int{"adopted": t.Adopted, "discarded": t.Discarded, "failed": t.Failed} {
		send(prometheus.CounterValue, "trainings_total", "Training runs since this replica began to lead.", float64(runs), prometheus.Labels{"outcome": outcome})
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
