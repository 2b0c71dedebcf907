package hostload

import "time"

// NewSampler starts measuring this host. Its affinity and limits are read once, here.
func NewSampler() (*Sampler, error) { return newProcSampler("/", time.Now) }
