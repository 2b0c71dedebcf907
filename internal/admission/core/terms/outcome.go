package terms

import "github.com/usher/usher/internal/admission/core/workload"

// Outcome is how a policy fared against the terms.
type Outcome struct {
	// Promises are in the order of the terms.
	Promises         []Result         `json:"promises,omitempty"`
	EvictionPromises []EvictionResult `json:"eviction_promises,omitempty"`
	Penalties        float64          `json:"penalties,omitempty"`
	// HeadroomNodes is what the policy was made to keep free. It is 0 for a baseline.
	HeadroomNodes int `json:"-"`
}

// Result is a promise and its record.
type Result struct {
	Label
	Record
	Share float64 `json:"rejected_share"` // of all windows together
}

// NewOutcome puts the promises beside their records.
func NewOutcome(promises []workload.Promise, records []Record, penalties float64) Outcome {
	o := Outcome{Penalties: penalties}
	for i, p := range promises {
		record := records[i]
		if record.Windows == 0 { // none was seen whole
			record = record.asOneWindow(p.MaxRejectedShare)
		}
		o.Promises = append(o.Promises, Result{LabelOf(p), record, record.Share()})
	}
	return o
}

// Outcome returns the records and the penalties so far.
func (k *Keeper) Outcome() Outcome {
	o := NewOutcome(k.scenario.Terms.Promises, k.Records(), k.totals.Penalties)
	o.HeadroomNodes, o.EvictionPromises = k.HeadroomKept(), k.EvictionResults()
	return o
}

// HeadroomKept returns the nodes' worth that is kept free, which is none where the keeper only observes.
func (k *Keeper) HeadroomKept() int {
	if k.enforcement == Observed {
		return 0
	}
	return k.scenario.Terms.HeadroomNodes
}

// Windows returns how many windows were kept, of how many, over all the promises.
func (o *Outcome) Windows() (kept, all int) {
	for _, r := range o.Promises {
		kept, all = kept+r.Kept, all+r.Windows
	}
	return kept, all
}

// Strain is the worst window's share over the limit: above 1, the promise was broken.
func (r *Result) Strain() float64 {
	const tiny = 1e-12 // a limit of 0 that is kept is fully strained
	return (r.WorstShare + tiny) / (r.Limit + tiny)
}
