package policyfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/spelling"
)

// storedScenario is what a rule was trained for. Amounts are in the order of Resources.
type storedScenario struct {
	Resources []string     `json:"resources"`
	Pools     []storedPool `json:"pools"`
	Types     []storedType `json:"types"`
}

type storedPool struct {
	Name     string            `json:"name"`
	Count    int               `json:"count"`
	Capacity cluster.Vector    `json:"capacity"`
	Devices  []string          `json:"devices,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Physical cluster.Vector    `json:"physical,omitempty"`
}

type storedType struct {
	Name            string                `json:"name"`
	Demand          cluster.Vector        `json:"demand"`
	Count           int                   `json:"count"`
	Selector        string                `json:"selector,omitempty"`
	Spread          string                `json:"spread,omitempty"`
	Evictable       bool                  `json:"evictable,omitempty"`
	PricePerHour    float64               `json:"price_per_hour"`
	ArrivalsPerHour float64               `json:"arrivals_per_hour,omitempty"`
	MeanHours       float64               `json:"mean_lifetime_hours,omitempty"`
	Distribution    workload.Distribution `json:"lifetime_distribution,omitempty"`
	Variation       float64               `json:"lifetime_variation,omitempty"`
	Shape           float64               `json:"lifetime_shape,omitempty"`
	Overstatement   float64               `json:"declared_lifetime_factor,omitempty"`
	MeanBatch       float64               `json:"mean_batch_size,omitempty"`
	ByHour          []float64             `json:"hourly_factors,omitempty"`
	ByWeekday       []float64             `json:"weekday_factors,omitempty"`
}

func store(s *workload.Scenario) storedScenario {
	out := storedScenario{Resources: s.Cluster.Resources, Types: []storedType{}}
	for i := range s.Cluster.Pools {
		pool := &s.Cluster.Pools[i]
		out.Pools = append(out.Pools, storedPool{pool.Name, pool.Count, pool.Capacity, deviceNames(pool, out.Resources), pool.Labels, pool.Physical})
	}
	for i := range s.Types {
		t, r := &s.Types[i], &s.Types[i].Request
		out.Types = append(out.Types, storedType{
			Name: t.Name(), Demand: r.Demand, Count: r.Count, Selector: r.Selector.String(), Spread: r.Spread, PricePerHour: r.PricePerHour,
			ArrivalsPerHour: t.ArrivalsPerHour, MeanHours: t.Lifetime.Mean.Hours(),
			Distribution: t.Lifetime.Distribution, Variation: t.Lifetime.Variation, Shape: t.Lifetime.Shape, Overstatement: t.Overstatement,
			MeanBatch: t.MeanBatch, ByHour: t.ByHour, ByWeekday: t.ByWeekday, Evictable: r.Evictable,
		})
	}
	return out
}

func deviceNames(pool *cluster.Pool, resources []string) []string {
	var names []string
	for _, j := range pool.Devices {
		names = append(names, resources[j])
	}
	return names
}

// restore holds the scenario to the limits that a cluster file is held to.
func (s *storedScenario) restore() (*workload.Scenario, error) {
	spec, err := s.restoreCluster()
	if err != nil {
		return nil, err
	}
	scenario := &workload.Scenario{Cluster: spec}
	var names cluster.Names
	for i, t := range s.Types {
		selector, err := cluster.ParseSelector(t.Selector)
		name := names.Intern(t.Name)
		switch {
		case err != nil:
		case name.Index != i || strings.ContainsFunc(t.Name, unicode.IsControl):
			err = errors.New("its name is listed twice or is not printable")
		case t.Count < 1 || t.Count > cluster.MaxCount || min(t.PricePerHour, t.ArrivalsPerHour, t.MeanHours) < 0:
			err = errors.New("its count, price, rate or lifetime is out of range")
		case t.MeanBatch < 0 || !areFactors(t.ByHour, 24) || !areFactors(t.ByWeekday, 7):
			err = errors.New("its batch size, or its hourly or weekday factors, are out of range")
		default:
			err = s.checkAmounts(t.Demand)
		}
		if err != nil {
			return nil, fmt.Errorf("type %s: %w", spelling.Quote(t.Name), err)
		}
		scenario.Types = append(scenario.Types, workload.Type{
			Request: cluster.Request{
				Type: name, Demand: t.Demand, PricePerHour: t.PricePerHour, Count: t.Count, Selector: selector, Spread: t.Spread, Evictable: t.Evictable,
			},
			Lifetime:        workload.Lifetime{Distribution: t.Distribution, Mean: cluster.FromHours(t.MeanHours), Variation: t.Variation, Shape: t.Shape},
			ArrivalsPerHour: t.ArrivalsPerHour, Overstatement: t.Overstatement, Priced: true,
			MeanBatch: t.MeanBatch, ByHour: t.ByHour, ByWeekday: t.ByWeekday,
		})
	}
	return scenario, nil
}

// areFactors reports whether factors are absent, or that many with a mean of 1.
func areFactors(factors []float64, length int) bool {
	return factors == nil || len(factors) == length && slices.Min(factors) >= 0 && !differ(floats.Sum(factors), float64(length))
}

func (s *storedScenario) restoreCluster() (*cluster.Spec, error) {
	if len(s.Resources) < 1 || len(s.Resources) > cluster.MaxResources || len(s.Pools) < 1 || len(s.Pools) > cluster.MaxPools {
		return nil, fmt.Errorf("it must list 1 to %d resources and 1 to %d pools", cluster.MaxResources, cluster.MaxPools)
	}
	for j, name := range s.Resources {
		if spelling.Index(s.Resources, name) != j || strings.ContainsFunc(name, unicode.IsControl) {
			return nil, fmt.Errorf("resource %s is listed twice or is not printable", spelling.Quote(name))
		}
	}
	spec, nodes, total := &cluster.Spec{Resources: s.Resources}, 0, make(cluster.Vector, len(s.Resources))
	for _, p := range s.Pools {
		pool, err := s.restorePool(&p)
		if err != nil {
			return nil, fmt.Errorf("pool %s: %w", spelling.Quote(p.Name), err)
		}
		nodes += pool.Count
		for j, amount := range pool.Capacity {
			if nodes > cluster.MaxNodes || amount > (cluster.MaxTotal-total[j])/cluster.Amount(pool.Count) {
				return nil, errors.New("the cluster is too large")
			}
			total[j] += amount * cluster.Amount(pool.Count)
		}
		spec.Pools = append(spec.Pools, pool)
	}
	return spec, nil
}

func (s *storedScenario) restorePool(p *storedPool) (cluster.Pool, error) {
	pool := cluster.Pool{Name: p.Name, Count: p.Count, Capacity: p.Capacity, Physical: p.Physical, Labels: p.Labels}
	if err := s.checkAmounts(p.Capacity); err != nil {
		return pool, err
	}
	if p.Count < 1 || p.Count > cluster.MaxNodes || slices.Max(p.Capacity) == 0 {
		return pool, errors.New("its count or capacity is out of range")
	}
	if p.Physical != nil && (len(p.Physical) != len(p.Capacity) || !p.Capacity.Covers(p.Physical)) {
		return pool, errors.New("its physical size does not match its capacity")
	}
	var devices cluster.Amount
	for j, name := range s.Resources {
		if amount := p.Capacity[j]; slices.Contains(p.Devices, name) && amount > 0 && amount%cluster.Unit == 0 {
			pool.Devices, devices = append(pool.Devices, j), devices+amount
		}
	}
	if len(pool.Devices) != len(p.Devices) || devices > cluster.MaxDevices*cluster.Unit {
		return pool, errors.New("its devices do not match its capacity")
	}
	return pool, nil
}

func (s *storedScenario) checkAmounts(amounts cluster.Vector) error {
	if len(amounts) != len(s.Resources) {
		return fmt.Errorf("it has %d amounts for %d resources", len(amounts), len(s.Resources))
	}
	if slices.Max(amounts) > cluster.MaxAmount {
		return fmt.Errorf("an amount is above %s", cluster.MaxAmount)
	}
	return nil
}
