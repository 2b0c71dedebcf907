package approx

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/policy"
)

const (
	// A table remembers the cells visited most, and a rule holds the first few of those.
	mostCells, mostCellsKept = 2000, 200
	// doubt is added to an entry's visits, so that a few do not move it far: β = 1 / (visits + doubt).
	doubt = 20
)

// A table has what learning needs beside a Level: the fading count of visits to each entry.
type table struct {
	pointVisits []float64
	cellVisits  map[string]float64
	// cells has all the values; the Level has those that it keeps.
	cells map[string]float64
}

// movePoints moves the two points around each reading towards its return, the nearer one more.
func (t *table) movePoints(g *policy.Grid, memory float64, readings [][]float64, returns, guesses []float64) {
	misses, level := make([]float64, len(g.Points)), stat.Mean(guesses, nil)
	floats.Scale(memory, t.pointVisits)
	for n, reading := range readings {
		point, beyond := g.Point(reading)
		for k, share := range [2]float64{1 - beyond, beyond} {
			misses[point+k] += share * (level + returns[n] - guesses[n])
			t.pointVisits[point+k] += share
		}
	}
	for k := range g.Points {
		g.Points[k] += misses[k] / (t.pointVisits[k] + doubt)
	}
	// Beyond the points that are often visited the table is flat, or it would have a cliff there.
	often := func(visits float64) bool { return visits >= doubt }
	if first := slices.IndexFunc(t.pointVisits, often); first >= 0 {
		last := len(g.Points) - 1
		for !often(t.pointVisits[last]) {
			last--
		}
		for k := range g.Points {
			g.Points[k] = g.Points[min(max(k, first), last)]
		}
	}
}

func (t *table) moveCells(g *policy.Grid, memory float64, readings [][]float64, returns []float64) {
	for key := range t.cellVisits {
		t.cellVisits[key] *= memory
	}
	for n, reading := range readings {
		key := string(g.Cell(reading))
		t.cellVisits[key]++
		t.cells[key] += (returns[n] - t.cells[key]) / (t.cellVisits[key] + doubt)
	}
	clear(g.Cells)
	keys := slices.Sorted(maps.Keys(t.cellVisits))
	sortFalling(keys, func(key string) float64 { return t.cellVisits[key] })
	for rank, key := range keys {
		if rank < mostCellsKept && t.cellVisits[key] >= doubt {
			g.Cells[key] = t.cells[key]
		} else if rank >= mostCells {
			delete(t.cells, key)
			delete(t.cellVisits, key)
		}
	}
}
