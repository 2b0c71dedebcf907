package main

import (
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A clock tells the log's time. It runs as real time does while the control plane is at work, so that each write costs
// a job what it would in real life, and skips the spans in which there is nothing to do.
type clock struct {
	began   time.Time
	skipped atomic.Int64 // milliseconds of the log
}

func (c *clock) now() cluster.Millis {
	return cluster.Millis(time.Since(c.began).Milliseconds()) + cluster.Millis(c.skipped.Load())
}

// skipTo never turns it back.
func (c *clock) skipTo(at cluster.Millis) { c.skipped.Add(int64(max(0, at-c.now()))) }
