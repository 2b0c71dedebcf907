package kubelist

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/textfile"
)

// PodSlots is the resource of which every pod takes one.
const PodSlots = "pods"

// HostnameLabel differs on every node, so no pool has it.
const HostnameLabel = "kubernetes.io/hostname"

// Metadata is the part that all objects share.
type Metadata struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace"`
	Labels            map[string]string `json:"labels"`
	Annotations       map[string]string `json:"annotations"`
	CreationTimestamp string            `json:"creationTimestamp"`
	DeletionTimestamp string            `json:"deletionTimestamp"`
	OwnerReferences   []struct {
		Kind string `json:"kind"`
	} `json:"ownerReferences"`
}

// Quantities maps Kubernetes' resource names to quantities, quoted or not.
type Quantities map[string]json.RawMessage

// Amounts returns the quantities by usher's names, in usher's units.
func (q Quantities) Amounts(rounding units.Rounding) (map[string]cluster.Amount, error) {
	amounts := make(map[string]cluster.Amount, len(q))
	for _, name := range slices.Sorted(maps.Keys(q)) {
		amount, err := units.Quantity(name, strings.Trim(string(q[name]), `"`), rounding)
		if err != nil {
			return nil, textfile.Locate(err, "", 0, name)
		}
		resource := ResourceName(name)
		amounts[resource] = min(amounts[resource]+amount, cluster.MaxAmount)
	}
	return amounts, nil
}

// ResourceName returns usher's name for a resource: any vendor's whole GPU is "gpu".
func ResourceName(name string) string {
	if strings.HasSuffix(name, "/gpu") || name == "gpu.intel.com/i915" || name == "gpu.intel.com/xe" {
		return "gpu"
	}
	return name
}

// Names returns the resources with an amount above zero: cpu, memory, gpu, then the rest by name.
func Names(amounts map[string]cluster.Amount) []string {
	first := []string{"gpu", "memory", "cpu"}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(amounts)), func(name string) bool { return amounts[name] == 0 })
	slices.SortStableFunc(names, func(a, b string) int { return slices.Index(first, b) - slices.Index(first, a) })
	return names
}
