package page

import (
	"math"
	"strconv"
)

// Chart is a plot of lines over a shared axis.
type Chart struct {
	Title string `json:"-"`
	// Wide charts take a whole row; others share one.
	Wide bool `json:"-"`
	// XLabel names the axis. Where it is empty, X is Unix seconds and is shown as dates in UTC.
	XLabel string    `json:"xLabel"`
	X      []float64 `json:"x"`
	// Percent shows values from 0 to 1 as percentages.
	Percent bool `json:"percent"`
	// Stacked piles the lines up as areas, the first at the bottom.
	Stacked bool `json:"stacked"`
	// YMax fixes the top of the axis, so that charts can be compared; 0 fits the values.
	YMax  float64 `json:"yMax"`
	Lines []Line  `json:"lines"`
	Marks []Mark  `json:"marks,omitempty"`
}

// Mark points out one value of X, with an upright line and a label.
type Mark struct {
	X     float64 `json:"x"`
	Label string  `json:"label"`
}

// Line is one series of a Chart.
type Line struct {
	Label  string `json:"label"`
	Values Values `json:"values"`
	// Colour picks from the palette, which starts again after seven.
	Colour int `json:"colour"`
	// Grey sets a line back, as a baseline or a remainder.
	Grey   bool `json:"grey"`
	Filled bool `json:"filled"`
	Dashed bool `json:"dashed"`
}

// Values has one value for each X. NaN stands for none.
type Values []float64

// MarshalJSON keeps six digits, which is plenty for a chart, and writes null for what is not finite.
func (v Values) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, value := range v {
		if i > 0 {
			text = append(text, ',')
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			text = append(text, "null"...)
		} else {
			text = strconv.AppendFloat(text, value, 'g', 6, 64)
		}
	}
	return append(text, ']'), nil
}
