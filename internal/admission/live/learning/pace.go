package learning

import (
	"sync/atomic"
	"time"
)

// A pace makes training give way while calls crowd in. On a small machine, even one core
// for training would double their latency.
type pace struct {
	crowdedAtNanos atomic.Int64
}

const (
	crowdedBatch = 4 // changes in one commit, which had to queue for it
	crowdedFor   = 100 * time.Millisecond
	restPerWork  = 4
)

func (p *pace) noteBatch(changes int) {
	if changes >= crowdedBatch {
		p.crowdedAtNanos.Store(time.Now().UnixNano())
	}
}

// do runs a short piece of training, and then rests if calls are crowding in.
func (p *pace) do(piece func()) {
	const longestRest = time.Second // so that a stop is not held up
	began := time.Now()
	piece()
	if time.Since(time.Unix(0, p.crowdedAtNanos.Load())) < crowdedFor {
		time.Sleep(min(restPerWork*time.Since(began), longestRest))
	}
}
