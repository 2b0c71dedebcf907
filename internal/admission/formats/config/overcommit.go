package config

import (
	"math/big"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

const (
	overcommitExample = "overcommit: {cpu: 4}"
	mostOvercommit    = 1000
)

func (d *document) readOvercommit(pool *cluster.Pool, e entry, resources []string) {
	seen := map[int]bool{}
	for _, item := range d.mapping(e, overcommitExample) {
		j := spelling.Index(resources, item.key)
		if seen[j] {
			d.fail(item.line, "resource "+spelling.Quote(item.key)+" is listed twice", "keep one of the two")
		}
		seen[j] = true
		if ratio := d.text(item); d.err == nil {
			d.check(entry{line: item.line}, overcommit(pool, j, item.key, ratio))
		}
	}
}

// overcommit multiplies the capacity of a pool's j-th resource by a ratio such as 4, 1.5, 4:1 or 150%.
func overcommit(pool *cluster.Pool, j int, resource, text string) error {
	switch {
	case j < 0 || j >= len(pool.Capacity) || pool.Capacity[j] == 0:
		return fault.Usage(spelling.Quote(resource)+" is overcommitted, but is not in the capacity", "add it there, or check its spelling")
	case slices.Contains(pool.Devices, j):
		return fault.Usage(resource+" comes as devices, which cannot be overcommitted", "drop it from overcommit or from devices")
	}
	ratio, err := parseRatio(text)
	if err != nil || ratio < cluster.Unit || ratio > mostOvercommit*cluster.Unit {
		return fault.Usage("the overcommit of "+resource+", "+spelling.Quote(text)+", is not a ratio from 1 to 1,000",
			"write how many times over the resource is sold, as in "+overcommitExample)
	}
	sold := new(big.Int).Mul(big.NewInt(int64(pool.Capacity[j])), big.NewInt(int64(ratio)))
	sold.Quo(sold, big.NewInt(int64(cluster.Unit)))
	if sold.Cmp(big.NewInt(int64(cluster.MaxAmount))) > 0 {
		return fault.Usage("overcommitted, a node has over "+cluster.MaxAmount.String()+" "+resource, "count it in a larger unit")
	}
	if pool.Physical == nil && ratio > cluster.Unit {
		pool.Physical = slices.Clone(pool.Capacity)
	}
	pool.Capacity[j] = cluster.Amount(sold.Int64())
	return nil
}

// parseRatio returns it as an amount, so that the capacity stays exact.
func parseRatio(text string) (cluster.Amount, error) {
	text, isPercent := strings.CutSuffix(strings.TrimSuffix(strings.TrimSuffix(text, ":1"), "x"), "%")
	mark := notation.Point
	if strings.Contains(text, ",") {
		mark = 0 // 1,5 is clear, and 1,500 is not
	}
	text, err := mark.Plain(strings.TrimSpace(text), "")
	if err != nil {
		return 0, err
	}
	ratio, err := units.Amount("", text, units.Down)
	if isPercent {
		ratio /= 100
	}
	return ratio, err
}
