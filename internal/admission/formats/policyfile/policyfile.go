// Package policyfile stores a trained policy as readable JSON, and checks that it fits where it is used.
package policyfile

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/numeric"
)

const (
	format = "usher-policy"
	// version is the newest of the format. Version 2 adds eviction, and a type's spread.
	version = 2
	// maxBytes bounds a file, which the tables of the exact methods can make large.
	maxBytes = 128 << 20
)

// File is the contents of a policy file.
type File struct {
	// Name is where the file was read from, for messages.
	Name string
	Training
	// Scenario is what the rule was trained for, less the names of single nodes.
	Scenario *workload.Scenario
	Rule     policy.Rule
}

// Training says how a rule came about.
type Training struct {
	Method  string       `json:"method"`
	Options Options      `json:"options"`
	Seed    numeric.Seed `json:"seed"`
	// CutShort is true where Ctrl-C or the time limit ended the training.
	CutShort bool `json:"cut_short"`
	// Terms is nil where there were none.
	Terms *Terms `json:"terms,omitempty"`
	// Measured is nil where there was no time to measure.
	Measured *Measured `json:"measured"`
}

// Options are the method's. What is left out was the method's to choose.
type Options struct {
	Placement place.Rule `json:"placement"`
	Budget    float64    `json:"budget_events,omitempty"`
	Variant   string     `json:"variant,omitempty"`
	Features  []string   `json:"features,omitempty"`
	Discount  float64    `json:"discount_per_hour,omitempty"`
	Rank      int        `json:"rank,omitempty"`
}

// Measured is revenue per node-hour on seeds that training never saw.
type Measured struct {
	Revenue      numeric.Interval `json:"revenue_per_node_hour"`
	AdmitAll     numeric.Interval `json:"admit_all_revenue_per_node_hour"`
	OverAdmitAll numeric.Interval `json:"over_admit_all"`
	UpperBound   float64          `json:"upper_bound"`
	// These are requests evicted per node-hour.
	Evicted         float64 `json:"evicted,omitempty"`
	AdmitAllEvicted float64 `json:"admit_all_evicted,omitempty"`
}

// stored is a File as it is written.
type stored struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Training
	TrainedFor storedScenario `json:"trained_for"`
	Kind       string         `json:"kind"`
	Rule       policy.Rule    `json:"rule"`
}

// Subject returns what the rule was trained for, as the rule wants it.
func (f *File) Subject() policy.Subject {
	subject := policy.Subject{Cluster: f.Scenario.Cluster}
	for i := range f.Scenario.Types {
		r := f.Scenario.Types[i].Request
		if f.Terms != nil {
			r.PricePerHour += f.Terms.PenaltyPerHour[r.Type.Text]
		}
		subject.Types = append(subject.Types, r)
	}
	return subject
}

// Kind returns the name that the file gives to its sort of rule.
func (f *File) Kind() string { return policy.KindOf(f.Rule).Name }

// oldestVersion returns the first version that can hold f, so that older releases open all that they can run.
func (f *File) oldestVersion() int {
	if _, ordered := f.Rule.(*policy.Ordered); ordered {
		return 2
	}
	if slices.ContainsFunc(f.Scenario.Types, func(t workload.Type) bool { return t.Request.Spread != "" || t.Request.Evictable }) {
		return 2
	}
	if slices.ContainsFunc(f.Scenario.Cluster.Pools, func(p cluster.Pool) bool { return p.Physical != nil }) {
		return 2
	}
	if reserve, is := f.Rule.(*policy.Reserve); is && (reserve.Eviction != nil || reserve.Middle != nil) {
		return 2
	}
	if f.Terms != nil && f.Terms.Eviction != nil {
		return 2
	}
	return 1
}

// Encode returns the file's bytes. It fails rather than write what Parse would refuse.
func (f *File) Encode() ([]byte, error) {
	k := policy.KindOf(f.Rule)
	if k == nil {
		return nil, fmt.Errorf("a policy file cannot hold a %T", f.Rule)
	}
	if err := f.Rule.Check(f.Subject()); err != nil {
		return nil, fmt.Errorf("method %s gave a faulty rule: %w", f.Method, err)
	}
	data, err := layOut(&stored{format, f.oldestVersion(), f.Training, store(f.Scenario), k.Name, f.Rule})
	if len(data) > maxBytes {
		return nil, fmt.Errorf("the policy takes %d MiB, above the limit of %d; train with --method auto", len(data)>>20, maxBytes>>20)
	}
	return data, err
}
