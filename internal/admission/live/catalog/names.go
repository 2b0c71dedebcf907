package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// ReorderDerivedNames gives the shapes of a trace the names that live orders get. A trace that was converted
// without this cluster may list the resources in another order: 4cpu-8GiB-1gpu for 4cpu-1gpu-8GiB.
func (c *Catalog) ReorderDerivedNames(trace *workload.Trace) {
	parts := func(name string, count int) []string {
		return slices.Sorted(strings.SplitSeq(strings.TrimPrefix(name, strconv.Itoa(count)+"x"), "-"))
	}
	renamed := map[*cluster.Name]*cluster.Name{}
	for i := range trace.Rows {
		r := &trace.Rows[i].Request
		if renamed[r.Type] == nil {
			renamed[r.Type] = r.Type
			derived := workload.DerivedName(c.Resources, r.Demand, r.Count)
			if c.known[r.Type.Text] == nil && slices.Equal(parts(derived, r.Count), parts(r.Type.Text, r.Count)) {
				renamed[r.Type] = trace.Types.Intern(derived)
			}
		}
		r.Type = renamed[r.Type]
	}
}

// ExampleTypes returns a request of each of the first types seen, to describe a policy by.
func (c *Catalog) ExampleTypes() []workload.Type {
	const most = 40
	var types []workload.Type
	for _, slot := range c.Types.taken() {
		if r := slot.example; r != nil && len(types) < most && (r.Type.Text != otherType || c.known[otherType] != nil) {
			example := *r
			example.User, example.JobName = nil, nil
			if example.DeclaredLifetime = 0; c.accepts != nil {
				example.Selector = nil // a policy file could not hold it
			}
			types = append(types, workload.Type{Request: example})
		}
	}
	return types
}

// TextOf returns a name as the ledger keeps it, which is "" for none.
func TextOf(name *cluster.Name) string {
	if name == nil {
		return ""
	}
	return name.Text
}

// NameOf undoes TextOf. The name has no number.
func NameOf(text string) *cluster.Name {
	if text == "" {
		return nil
	}
	return &cluster.Name{Text: text}
}

// Type returns the cluster file's type of that name, or nil.
func (c *Catalog) Type(name string) *workload.Type { return c.known[name] }

// HasTypeOfSize reports whether one of the cluster file's types has just that demand.
func (c *Catalog) HasTypeOfSize(demand cluster.Vector) bool {
	for _, kind := range c.known {
		if slices.Equal(kind.Request.Demand, demand) {
			return true
		}
	}
	return false
}
