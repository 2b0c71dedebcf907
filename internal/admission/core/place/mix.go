package place

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A mix is what runs on devices, in classes of like shapes. It stands for the requests to come.
// It holds whole numbers that depend on what runs and not on how that came about, so a restart
// rebuilds it exactly.
type mix struct {
	byKey  map[classKey]*class
	ranked []*class // most copies first
	copies cluster.Amount
	spare  []*class // to use again, since those for one rack or host come and go
}

type classKey struct {
	sizes    uint64 // a hash of the rounded demand
	selector string
}

type class struct {
	classKey
	copies    cluster.Amount
	sum, mean cluster.Vector // of the copies' demands
	perMean   []float64      // 1 over the mean
	selection *selection
}

func (c *class) compare(other *class) int {
	if c.copies != other.copies {
		return cmp.Compare(other.copies, c.copies)
	}
	return cmp.Or(cmp.Compare(c.sizes, other.sizes), cmp.Compare(c.selector, other.selector))
}

// commonest returns the classes that placement heeds.
func (m *mix) commonest() []*class {
	const most = 24
	return m.ranked[:min(len(m.ranked), most)]
}

// noteMix counts r in (1) or out (-1) of the mix.
func (f *Fleet) noteMix(r *cluster.Request, seats []Seat, sign cluster.Amount) {
	if f.rule == LeastStranding {
		f.noteDevices(r, seats, sign)
	}
}

func (f *Fleet) noteDevices(r *cluster.Request, seats []Seat, sign cluster.Amount) {
	if seats[0].Devices != 0 {
		f.mix.count(r, f.selectionOf(r.Selector), f.Pool(seats[0].Node).Devices, sign*cluster.Amount(len(seats)))
	}
}

func (m *mix) count(r *cluster.Request, selection *selection, devices []int, copies cluster.Amount) {
	key := classKey{roundedSizes(r.Demand, devices), r.Selector.String()}
	c := m.byKey[key]
	if c == nil {
		c = m.newClass(len(r.Demand))
		c.classKey, c.selection = key, selection
		if m.byKey == nil {
			m.byKey = map[classKey]*class{}
		}
		m.byKey[key] = c
	} else {
		at, _ := slices.BinarySearchFunc(m.ranked, c, (*class).compare)
		m.ranked = slices.Delete(m.ranked, at, at+1)
	}
	m.copies += copies
	if c.copies += copies; c.copies == 0 {
		delete(m.byKey, key)
		m.spare = append(m.spare, c)
		return
	}
	for j, amount := range r.Demand {
		if amount > cluster.Unit && slices.Contains(devices, j) {
			amount = cluster.Amount(wholeDevices(amount)) * cluster.Unit
		}
		c.sum[j] += copies * amount
		c.mean[j] = c.sum[j] / c.copies
		c.perMean[j] = 1 / float64(max(c.mean[j], 1))
	}
	at, _ := slices.BinarySearchFunc(m.ranked, c, (*class).compare)
	m.ranked = slices.Insert(m.ranked, at, c)
}

func (m *mix) newClass(width int) *class {
	last := len(m.spare) - 1
	if last < 0 {
		return &class{sum: make(cluster.Vector, width), mean: make(cluster.Vector, width), perMean: make([]float64, width)}
	}
	c := m.spare[last]
	m.spare = m.spare[:last]
	clear(c.sum)
	return c
}

// roundedSizes hashes a demand, with devices rounded up to twentieths and the rest to powers of two.
func roundedSizes(demand cluster.Vector, devices []int) (hash uint64) {
	const step, prime, exponentShift = cluster.Unit / 20, 0x9e3779b97f4a7c15, 52
	for j, amount := range demand {
		size := math.Float64bits(amount.Float()) >> exponentShift
		if slices.Contains(devices, j) {
			size = uint64((amount + step - 1) / step)
		}
		hash = (hash + size + 1) * prime
	}
	return hash
}
