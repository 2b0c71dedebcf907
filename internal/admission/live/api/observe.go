package api

import (
	"cmp"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A recorder notes the status of a reply.
type recorder struct {
	http.ResponseWriter
	status int // 0 until the reply begins
}

func (r *recorder) WriteHeader(status int) {
	if status == http.StatusServiceUnavailable {
		r.Header().Set("Retry-After", "1")
	}
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(p []byte) (int, error) {
	if r.status == 0 {
		r.status = http.StatusOK
	}
	return r.ResponseWriter.Write(p)
}

// Unwrap is for http.ResponseController.
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// observed counts, times and logs a route's calls. Only those that succeed are logged above
// the debug level, so that no caller without a token can fill the log.
func (rt *router) observed(route string, level slog.Level, next http.Handler) http.Handler {
	// They are looked up at the first call, so that unused routes add no series.
	seconds := sync.OnceValue(func() prometheus.Observer { return rt.metrics.callSeconds.WithLabelValues(route) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, reply := time.Now(), &recorder{ResponseWriter: w}
		next.ServeHTTP(reply, r)
		took, status := time.Since(start), cmp.Or(reply.status, http.StatusOK)
		seconds().Observe(took.Seconds())
		rt.metrics.calls.WithLabelValues(route, strconv.Itoa(status)).Inc()

		level := level
		if status >= http.StatusBadRequest {
			level = slog.LevelDebug
		}
		if rt.log.Enabled(r.Context(), level) {
			rt.log.Log(r.Context(), level, "call", "method", r.Method, "path", r.URL.EscapedPath(),
				"status", status, "seconds", took.Seconds(), "from", r.RemoteAddr)
		}
	})
}
