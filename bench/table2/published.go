package main

const admitAll, auto = "admit-all", "auto"

var (
	// methods are the columns of Table 2, and then usher's own.
	methods = []string{admitAll, "basis", "aggregation", "tree", "threshold", auto}
	// placements are the rules that admit-all runs under; the first is its own.
	placements = []string{admitAll, "first-fit", "round-robin", "least-utilised"}
)

// A row is one scenario, with a figure for each of methods: the published one, and for auto its target.
type row struct {
	nodes   int
	load    float64
	figures [6]float64
}

// Source: Feldman et al., Table 2, in revenue per node-hour.
var rows = []row{
	{8, 1.0, [6]float64{3.65, 3.70, 3.73, 3.71, 3.78, 3.83}},
	{8, 1.2, [6]float64{3.78, 3.98, 4.01, 3.98, 4.05, 4.11}},
	{8, 1.4, [6]float64{3.82, 4.31, 4.28, 4.26, 4.29, 4.33}},
	{80, 1.0, [6]float64{4.13, 4.14, 4.17, 4.17, 4.18, 4.25}},
	{80, 1.2, [6]float64{4.14, 4.38, 4.18, 4.37, 4.43, 4.58}},
	{80, 1.4, [6]float64{4.09, 4.79, 4.21, 4.77, 4.79, 4.85}},
	{800, 1.0, [6]float64{4.31, 4.32, 4.33, 4.32, 4.37, 4.38}},
	{800, 1.2, [6]float64{4.26, 4.38, 4.35, 4.36, 4.46, 4.72}},
	{800, 1.4, [6]float64{4.17, 4.77, 4.36, 4.77, 4.79, 5.01}},
}

// misses reports whether the i-th of methods falls short with that revenue.
func (r row) misses(i int, revenue float64) bool {
	const paperSlack, targetSlack = 0.03, 0.01
	switch methods[i] {
	case admitAll:
		return false
	case auto:
		return revenue < r.figures[i]-targetSlack
	default:
		return revenue < r.figures[i]-paperSlack
	}
}
