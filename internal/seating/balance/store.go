package balance

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/loadindex"
)

const version = 1

// MaxModelBytes is more than Save writes at its limits of 500 commands and 1,000 hosts. Load refuses more.
const MaxModelBytes = 16 << 20

// Load's errors wrap one of these.
var (
	ErrDamaged = errors.New("the model is damaged")
	ErrNewer   = errors.New("the model was written by a newer usher")
)

type stored struct {
	Version        int               `json:"version"`
	ReferenceSpeed float64           `json:"reference_speed"`
	Index          *loadindex.Model  `json:"index"`
	Policies       map[string]policy `json:"policies"`
}

// Save returns what has been learned, as JSON. Reports, sending costs and jobs in flight are not part of it.
func (b *Balancer) Save() []byte {
	// Every figure is bounded as it comes in, so there is no NaN for Marshal to refuse.
	data, _ := json.Marshal(stored{version, b.referenceSpeed, b.index, b.policies})
	return append(data, '\n')
}

// Load returns a balancer that knows what the one that saved data had learned.
func Load(data []byte, seed numeric.Seed) (*Balancer, error) {
	if len(data) > MaxModelBytes {
		return nil, fmt.Errorf("%w: it is over %d MiB", ErrDamaged, MaxModelBytes>>20)
	}
	var s stored
	err := json.Unmarshal(data, &s)
	if s.Version > version { // before err: a newer format's fields need not fit this one's
		return nil, fmt.Errorf("%w: it has version %d, and this one reads %d", ErrNewer, s.Version, version)
	}
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	b := New(seed)
	b.referenceSpeed, b.index, b.policies = s.ReferenceSpeed, s.Index, s.Policies
	return b, nil
}

func (s *stored) check() error {
	if s.Version != version || s.Index == nil || s.Policies == nil {
		return errors.New("it lacks its version, index or policies")
	}
	if len(s.Policies) > maxPolicies || !numeric.Within(0, maxSpeed, s.ReferenceSpeed) {
		return errors.New("its reference speed or number of policies is out of range")
	}
	for _, p := range s.Policies {
		if len(p) != scorer.Size()+1 || !numeric.Within(-maxWeight, maxWeight, p...) {
			return errors.New("a policy's weights are out of range")
		}
	}
	return s.Index.Check()
}

// Restart forgets all that Save leaves out, so that the clock may start again.
func (b *Balancer) Restart() {
	b.hosts, b.inFlight, b.endedJobs, b.endedSec = map[string]*host{}, map[ID]*decision{}, rate{}, rate{}
}
