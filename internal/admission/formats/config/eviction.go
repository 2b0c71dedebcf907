package config

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
)

// evictionKeys are those that a type, a customer and the top of the file have alike.
var evictionKeys = []string{"eviction_penalty", "max_evicted_share", "min_run_time"}

func (d *document) readEvictionTerms(fields map[string]entry, party workload.Party, terms *workload.EvictionTerms) {
	if e := fields["eviction_penalty"]; e.given() {
		if terms.Penalties == nil {
			terms.Penalties = map[workload.Party]float64{}
		}
		terms.Penalties[party] = d.money(e, 0)
	}
	if e := fields["min_run_time"]; e.given() {
		if terms.MinRunTimes == nil {
			terms.MinRunTimes = map[workload.Party]cluster.Millis{}
		}
		terms.MinRunTimes[party] = parsed(d, e, units.Duration)
	}
	d.readShares(fields["max_evicted_share"], func(share float64, window workload.Window) {
		terms.Promises = append(terms.Promises, workload.EvictionPromise{Party: party, MaxEvictedShare: share, Window: window})
	})
}
