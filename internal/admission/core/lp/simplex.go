package lp

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	feasibleWithin = 1e-10
	smallestPivot  = 1e-9
	// Many classes pay the same per unit. Gains are nudged apart by up to this share,
	// so that ties cannot make the search go round in circles.
	nudge = 1e-10
	// maxStepsPerRow ends a search that rounding keeps from finishing. It is far more than any has needed.
	maxStepsPerRow = 50
)

// A simplex maximises gain·x subject to A·x ≤ 1 and 0 ≤ x ≤ limit, where each column of A
// lies in [0, 1] and reaches 1. It is the dual simplex method with bounded variables and long
// steps: it starts with everything admitted, and each step raises prices until one overdrawn
// resource fits, dropping any number of classes on the way. So the steps grow with the
// resources, and hardly with the classes. Rows for floors may follow those of the resources:
// their entries are negative, and they have bounds of their own in place of 1.
type simplex struct {
	rows      int
	bounds    []float64  // of each row
	variables []variable // the slack of each row, and then the columns
	entries   []float64  // by variable × rows + row
	basis     []int      // the basic variable of each row
	inverse   []float64  // of the basis, by rows
	breaks    []breakpoint
	scratch   []float64
}

type variable struct {
	gain, limit, value float64
	basic              bool
}

// A breakpoint is the step in prices at which a variable stops, or starts, to pay its way.
type breakpoint struct {
	step, pivot float64
	variable    int
}

func newSimplex(rows, columns int) *simplex {
	s := &simplex{
		rows: rows, variables: make([]variable, 0, rows+columns), entries: make([]float64, rows*rows, rows*(rows+columns)),
		breaks: make([]breakpoint, 0, rows+columns), scratch: make([]float64, rows), bounds: slices.Repeat([]float64{1}, rows),
	}
	for j := range rows {
		s.variables, s.basis = append(s.variables, variable{limit: math.Inf(1), basic: true}), append(s.basis, j)
		s.entries[j*rows+j] = 1
	}
	s.inverse = slices.Clone(s.entries)
	return s
}

func (s *simplex) addColumn(column []float64, gain, limit float64) {
	_, spread := math.Modf(float64(len(s.variables)) * math.Phi)
	limit = min(limit, 2) // no column can pass 1, and a vast limit would swamp the sums
	s.variables = append(s.variables, variable{gain: gain * (1 + nudge*spread), limit: limit, value: limit})
	s.entries = append(s.entries, column...)
}

func (s *simplex) column(k int) []float64     { return s.entries[k*s.rows:][:s.rows] }
func (s *simplex) inverseRow(r int) []float64 { return s.inverse[r*s.rows:][:s.rows] }

// solve returns the value of each column and the price of each row, and whether it ran out of steps.
func (s *simplex) solve(stepsPerRow int) (values, duals []float64, cutShort bool) {
	duals = make([]float64, s.rows)
	for steps := stepsPerRow * (s.rows + 2); ; steps-- {
		s.price(duals)
		row, excess := s.mostOutOfBounds()
		cutShort = row >= 0 && steps == 0
		if row < 0 || cutShort || !s.step(row, excess, duals) {
			break
		}
	}
	for _, k := range s.basis {
		if k < s.rows {
			duals[k] = 0
		}
	}
	return s.feasibleValues(), duals, cutShort
}

func (s *simplex) price(duals []float64) {
	clear(duals)
	for r, k := range s.basis {
		floats.AddScaled(duals, s.variables[k].gain, s.inverseRow(r))
	}
}

// mostOutOfBounds brings the basic variables up to date. It returns the row of the one furthest
// out of bounds, or -1, and how far it is above its limit or, if negative, below 0.
func (s *simplex) mostOutOfBounds() (row int, excess float64) {
	left := s.scratch
	copy(left, s.bounds)
	for k, v := range s.variables {
		if !v.basic && v.value > 0 {
			floats.AddScaled(left, -v.value, s.column(k))
		}
	}
	row, worst := -1, 0.0
	for r, k := range s.basis {
		v := &s.variables[k]
		v.value = floats.Dot(s.inverseRow(r), left)
		out := v.value - min(max(v.value, 0), v.limit)
		// Dividing by the row's length picks the steepest edge, which saves steps.
		if steepness := math.Abs(out) / floats.Norm(s.inverseRow(r), 2); math.Abs(out) > feasibleWithin && steepness > worst {
			row, excess, worst = r, out, steepness
		}
	}
	return row, excess
}

// step moves the prices until the row's variable is within bounds, and reports whether it could.
func (s *simplex) step(row int, excess float64, duals []float64) bool {
	s.breaks = s.breaks[:0]
	for k, v := range s.variables {
		if v.basic {
			continue
		}
		// A variable helps if leaving its bound moves the row's variable the right way.
		pivot := floats.Dot(s.inverseRow(row), s.column(k))
		if math.Abs(pivot) > smallestPivot && (pivot*excess > 0) == (v.value == 0) {
			margin := v.gain - floats.Dot(duals, s.column(k))
			s.breaks = append(s.breaks, breakpoint{math.Abs(margin / pivot), pivot, k})
		}
	}
	slices.SortFunc(s.breaks, func(a, b breakpoint) int { return cmp.Compare(a.step, b.step) })
	left := math.Abs(excess)
	for i, b := range s.breaks {
		v := &s.variables[b.variable]
		if left -= math.Abs(b.pivot) * v.limit; left <= 0 || i == len(s.breaks)-1 {
			s.exchange(row, b)
			return true
		}
		v.value = v.limit - v.value
	}
	return false
}

// exchange makes a variable basic in place of the row's, which goes to the bound that it broke.
func (s *simplex) exchange(row int, entering breakpoint) {
	leaving := &s.variables[s.basis[row]]
	leaving.basic, leaving.value = false, min(max(leaving.value, 0), leaving.limit)
	s.basis[row], s.variables[entering.variable].basic = entering.variable, true
	floats.Scale(1/entering.pivot, s.inverseRow(row))
	for r := range s.rows {
		if r != row {
			floats.AddScaled(s.inverseRow(r), -floats.Dot(s.inverseRow(r), s.column(entering.variable)), s.inverseRow(row))
		}
	}
}

// feasibleValues returns the columns' values, shrunk to fit if the search was cut short.
func (s *simplex) feasibleValues() []float64 {
	values, used := make([]float64, len(s.variables)-s.rows), make([]float64, s.rows)
	for k, v := range s.variables[s.rows:] {
		values[k] = min(max(v.value, 0), v.limit)
		floats.AddScaled(used, values[k], s.column(s.rows+k))
	}
	if fullest := slices.Max(append(used, 0)); fullest > 1+feasibleWithin {
		floats.Scale(1/fullest, values)
	}
	return values
}
