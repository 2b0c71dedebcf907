package rates

import (
	"math"

	"github.com/usher/usher/internal/numeric"
)

const (
	// A pattern counts for nothing up to the first of these z-scores, and in full from the second.
	doubtfulZ, certainZ = 2.0, 3.5
	// leastSeason keeps an hour that has always been empty able to learn otherwise.
	leastSeason = 0.005
)

// A season is the rate in each hour of the week, over the week's mean.
type season [weekHours]float64

var flat = func() (s season) {
	for h := range s {
		s[h] = 1
	}
	return s
}()

// A layer is one scale of pattern: what repeats every period hours, when smoothed over
// width hours and taken relative to the mean of the surrounding baseline hours.
type layer struct{ period, width, baseline int }

// Coarse layers come first, since they need the least evidence.
var layers = [...]layer{
	{dayHours, 3, dayHours},
	{dayHours, 1, dayHours},
	{weekHours, dayHours, weekHours},
	{weekHours, 7, weekHours},
	{weekHours, 1, dayHours},
}

// A seasonFitter holds the memory that fitting one series after another reuses.
type seasonFitter struct {
	series
	expected, countSums, expectedSums []float64
	cells                             []cell
}

// fit returns the season of s: that of prior, corrected as far as there is evidence.
func (f *seasonFitter) fit(s series, prior *season) *season {
	f.series, f.countSums = s, runningSums(f.countSums, s.counts)
	fitted := *prior
	if fitted != flat && f.misfit(&flat) < 0.9*f.misfit(prior) {
		fitted = flat
	}
	for _, l := range layers {
		if len(s.counts) > l.period {
			f.refine(&fitted, l)
		}
	}
	return &fitted
}

// expect sets the arrivals that each hour should have, given the season and the hours around it.
func (f *seasonFitter) expect(s *season, baseline int) {
	f.expected = s.weigh(f.expected, f.series)
	f.expectedSums = runningSums(f.expectedSums, f.expected)
	n := len(f.counts)
	for t := range f.expected {
		from := max(min(t-baseline/2, n-baseline), 0)
		to := min(from+baseline, n)
		if exposure := f.expectedSums[to] - f.expectedSums[from]; exposure > 0 {
			f.expected[t] *= (f.countSums[to] - f.countSums[from]) / exposure
		}
	}
}

func (f *seasonFitter) misfit(s *season) float64 {
	f.expect(s, dayHours)
	squares := 0.0
	for t, expected := range f.expected {
		squares += (f.counts[t] - expected) * (f.counts[t] - expected)
	}
	return squares
}

// A cell is one hour of the history, or the sum of those around it; its slot is its hour of the period.
type cell struct {
	slot             int
	actual, expected float64
}

func (f *seasonFitter) cut(s *season, l layer) []cell {
	f.expect(s, l.baseline)
	f.expectedSums = runningSums(f.expectedSums, f.expected)
	f.cells = f.cells[:0]
	slot := int(floorMod(f.first, int64(l.period)))
	for t := range f.counts {
		from, to := max(t-l.width/2, 0), min(t-l.width/2+l.width, len(f.counts))
		if e := f.expectedSums[to] - f.expectedSums[from]; e > 1e-9 && f.exposure[t] > 0 {
			f.cells = append(f.cells, cell{slot, f.countSums[to] - f.countSums[from], e})
		}
		if slot++; slot == l.period {
			slot = 0
		}
	}
	return f.cells
}

// refine multiplies s by what is left of a layer's pattern. It is an analysis of variance:
// the ratio of actual to expected arrivals must differ more between the slots than it does from
// one period to the next, and each slot is shrunk towards 1 by its own noise. The noise is the
// jackknife's, so that one burst cannot vouch for its own slot.
func (f *seasonFitter) refine(s *season, l layer) {
	var actual, expected, repeats, squares [weekHours]float64
	cells := f.cut(s, l)
	for _, c := range cells {
		actual[c.slot] += c.actual
		expected[c.slot] += c.expected
		repeats[c.slot]++
	}
	for _, c := range cells {
		if others := expected[c.slot] - c.expected; others > 0 {
			miss := c.actual - c.expected*(actual[c.slot]-c.actual)/others
			squares[c.slot] += miss * miss
		}
	}
	var signal, noise, slots, freedom, weight float64
	for h, n := range repeats[:l.period] {
		if e := expected[h]; n > 1 {
			signal += (actual[h] - e) * (actual[h] - e) / e
			noise += squares[h] * (n - 1) / n / e
			slots, freedom, weight = slots+1, freedom+n-1, weight+e
		}
	}
	const leastSlots = 3
	width := float64(l.width)
	if slots < leastSlots*width {
		return
	}
	signal, noise = signal/slots, noise/slots+1e-12
	trust := credence(math.Log(signal/noise) / math.Sqrt(2*width/slots+2*width/freedom))
	if trust == 0 {
		return
	}
	variance := (signal - noise) * slots / weight
	for h := range s {
		if e := expected[h%l.period]; e > 0 {
			s[h] *= 1 + trust*variance/(variance+noise/e)*(actual[h%l.period]/e-1)
		}
	}
	s.normalise()
}

// credence turns a z-score into the share of an estimate to believe.
func credence(z float64) float64 { return numeric.Clamp((z-doubtfulZ)/(certainZ-doubtfulZ), 0, 1) }

func (s *season) normalise() {
	mean := sum(s[:]) / weekHours
	for h := range s {
		s[h] = numeric.Clamp(s[h]/mean, leastSeason, weekHours)
	}
}

// weigh returns the exposure of each hour times its season, in the memory of into.
func (s *season) weigh(into []float64, history series) []float64 {
	into = into[:0]
	h := floorMod(history.first, weekHours)
	for _, exposure := range history.exposure {
		into = append(into, exposure*s[h])
		if h++; h == weekHours {
			h = 0
		}
	}
	return into
}
