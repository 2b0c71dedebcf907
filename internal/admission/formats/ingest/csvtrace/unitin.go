package csvtrace

import "github.com/usher/usher/internal/admission/formats/units"

// UnitIn returns the unit that a heading such as "Memory MB" or "ram_gib" gives to a resource, or "".
func UnitIn(resource, heading string) string {
	if units.IsSize(resource) {
		return sizeWords.in(heading)
	}
	return cpuWords.in(heading)
}
