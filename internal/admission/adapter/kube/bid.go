package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// A bid is what a pod is worth and how long it would wait, by the operator's table and its own annotations.
type bid struct {
	typeName     string
	pricePerHour *float64
	listed       *config.PriceRule // that the price comes from, if any
	lifetime     cluster.Millis
	patience     *cluster.Millis
	ignored      []string // why, for each annotation that does not count
}

func readBid(c *config.Kube, full *corev1.Pod, demand ledger.Amounts) bid {
	var b bid
	for i := 0; i < len(c.Prices) && b.listed == nil; i++ {
		if applies(&c.Prices[i], full) {
			b.listed = &c.Prices[i]
		}
	}
	b.priceBy(demand)
	if name, given := annotation(&b, full, names.Type, parseType); given {
		b.typeName = name
	}
	if lifetime, given := annotation(&b, full, names.Lifetime, units.Duration); given {
		b.lifetime = lifetime
	}
	if patience, given := annotation(&b, full, names.Patience, units.Patience); given {
		b.patience = &patience
	}
	parsePrice := func(text string) (float64, error) {
		if !c.AnyOwnPrice && !slices.Contains(c.OwnPriceIn, full.Namespace) {
			return 0, fault.Usage("the operator sets the prices in this namespace", "take it out, or ask for allow_price_annotation in usher's --config")
		}
		return units.Price(text)
	}
	if price, given := annotation(&b, full, names.Price, parsePrice); given {
		b.pricePerHour, b.listed = &price, nil
	}
	return b
}

// annotation reads one of a pod's annotations. One that is at fault is noted in b, and counts as left out.
func annotation[T any](b *bid, full *corev1.Pod, key string, parse func(string) (T, error)) (value T, given bool) {
	text := strings.TrimSpace(full.Annotations[key])
	if text == "" {
		return value, false
	}
	var err error
	if len(text) > catalog.MaxNameBytes {
		err = fault.Usage(fmt.Sprintf("it is longer than %d bytes", catalog.MaxNameBytes), "shorten it")
	} else {
		value, err = parse(text)
	}
	if err != nil {
		b.ignored = append(b.ignored, fmt.Sprintf("%s is ignored: %v", key, err))
	}
	return value, err == nil
}

func parseType(text string) (string, error) {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fault.Usage(spelling.Quote(text)+" is not printable", "write a plain name")
	}
	return text, nil
}

// priceBy sets the price that the table gives a demand, where the table counts.
func (b *bid) priceBy(demand ledger.Amounts) {
	if b.listed == nil {
		return
	}
	price := b.listed.PerHour
	for _, name := range slices.Sorted(maps.Keys(b.listed.PerUnitHour)) {
		price += b.listed.PerUnitHour[name] * demand[name].Float()
	}
	b.pricePerHour = new(min(price, notation.MaxNumber))
}

func applies(rule *config.PriceRule, full *corev1.Pod) bool {
	if rule.Namespace != "" && rule.Namespace != full.Namespace || rule.PriorityClass != "" && rule.PriorityClass != full.Spec.PriorityClassName {
		return false
	}
	for key, want := range rule.Labels {
		if value, has := full.Labels[key]; !has || value != want {
			return false
		}
	}
	return true
}
