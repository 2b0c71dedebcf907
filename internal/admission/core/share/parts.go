package share

import "github.com/usher/usher/internal/admission/core/cluster"

// UsageShares returns the part of all decayed usage that falls to each of those customers, with the ones below it.
// It is empty until there is any usage. It changes nothing.
func (b *Book) UsageShares(now cluster.Millis, customers []string) map[string]float64 {
	total, shares := 0.0, map[string]float64{}
	for _, a := range b.root.children {
		total += a.usageAt(now, b.decayPerSec)
	}
	if total == 0 {
		return shares
	}
	for _, name := range customers {
		shares[name] = 0
		if a := b.customers[name]; a != nil {
			shares[name] = a.usageAt(now, b.decayPerSec) / total
		}
	}
	return shares
}
