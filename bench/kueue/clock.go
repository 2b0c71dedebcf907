package main

import (
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A clock tells the log's time. It runs at -speed, and skips the spans in which the control plane has nothing to do.
// An evenly fast clock would squeeze a burst of jobs into less time than the API server needs for them, and so
// measure the API server.
type clock struct {
	began   time.Time
	skipped atomic.Int64 // milliseconds of the log
}

func (c *clock) now() cluster.Millis {
	return cluster.Millis(time.Since(c.began).Seconds()*1000**speed) + cluster.Millis(c.skipped.Load())
}

// skipTo never turns it back.
func (c *clock) skipTo(at cluster.Millis) { c.skipped.Add(int64(max(0, at-c.now()))) }
