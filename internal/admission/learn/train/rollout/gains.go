package rollout

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// features are what one type's gain, Q(s, admit) − Q(s, refuse), is linear in: 1, the utilisation that
// the rule reads, and then a mark for the band that it lies in. The bands let the gain jump,
// as it does where a node stops having room for some other type.
type features []float64

const firstBand = 2

// newFeatures returns zeros for each type. Many types get fewer bands, so that the fit stays cheap.
func newFeatures(types int) []features {
	const mostBands, bandsInAll = 32, 256
	all := make([]features, types)
	for i := range all {
		all[i] = make(features, firstBand+min(max(bandsInAll/types, 1), mostBands))
	}
	return all
}

// band returns the place of a utilisation's mark. A band includes its upper end, since a node
// that is just half full still has room for a half.
func (t features) band(usage float64) int {
	return firstBand + max(int(math.Ceil(min(usage, 1)*float64(len(t)-firstBand)))-1, 0)
}

func (t features) add(usage, times float64) {
	t[0] += times
	t[1] += times * usage
	t[t.band(usage)] += times
}

// at returns the gain, where t holds the weights of the features.
func (t features) at(usage float64) float64 { return t[0] + t[1]*usage + t[t.band(usage)] }

// keptWeight is how much a roll-out still counts a round later, when the rule has moved on.
const keptWeight = 0.75

// evidence is one roll-out, less the mean of those that started from the same state.
type evidence struct {
	weight, revenue float64
	departed        []features
}

// record adds the roll-outs from one state, of which the rule's own earned plainRevenue.
func (s *search) record(plainRevenue float64, trials []*rollOut) {
	rows := []evidence{{1, plainRevenue, newFeatures(len(s.thresholds))}}
	for _, r := range trials {
		rows = append(rows, evidence{1, r.revenue, r.departed})
	}
	add := func(to, from *evidence, times float64) {
		to.revenue += times * from.revenue
		for i := range to.departed {
			floats.AddScaled(to.departed[i], times, from.departed[i])
		}
	}
	mean := evidence{departed: newFeatures(len(s.thresholds))}
	for k := range rows {
		add(&mean, &rows[k], 1/float64(len(rows)))
	}
	for k := range rows {
		add(&rows[k], &mean, -1)
	}
	s.evidence = append(s.evidence, rows...)
}

// What is believed of a gain before any roll-out, as shares of what a request pays in all: it is
// about the surplus, and falls as the cluster fills.
const (
	levelSpread = 0.5
	priorFall   = 0.1 // over one standard deviation of the utilisation
	fallSpread  = 0.2
	bandSpread  = 0.2
)

// fitGains finds the weights of each type's features by least squares. What a roll-out earns over the
// rule's own is, in expectation, the sum of the gains of its decisions against the rule (Kakade and
// Langford, 2002), so each one tells of hundreds of decisions for the noise of one.
func (s *search) fitGains(doubts []doubt) []features {
	// The unknowns are the weights less their priors, in units of their spreads, and with the
	// level taken at the threshold.
	gains, units := newFeatures(len(doubts)), newFeatures(len(doubts))
	for i := range doubts {
		t := &s.scenario.Types[i]
		pays := t.Request.RevenuePerHour() * t.Lifetime.Mean.Hours()
		scale := max(pays, pays-s.surplus(i))
		gains[i][1] = -priorFall * scale / doubts[i].spread
		gains[i][0] = s.surplus(i) - gains[i][1]*doubts[i].centre
		floats.AddConst(bandSpread*scale, units[i])
		units[i][0], units[i][1] = levelSpread*scale, fallSpread*scale/doubts[i].spread
	}
	width := len(gains[0])
	design, unexplained, rows := mat.NewDense(len(s.evidence), width*len(gains), nil), make([]float64, len(s.evidence)), 0.0
	for k, e := range s.evidence {
		root, revenue := math.Sqrt(e.weight), e.revenue
		for i, departed := range e.departed {
			revenue -= floats.Dot(gains[i], departed)
			row := floats.ScaleTo(design.RawRowView(k)[i*width:][:width], root, departed)
			row[1] -= row[0] * doubts[i].centre
			floats.Mul(row, units[i])
		}
		unexplained[k], rows = root*revenue, rows+e.weight*trialsPerState/(trialsPerState+1)
	}
	unknowns := ridge(design, unexplained, rows)
	for i := range gains {
		shift := floats.MulTo(units[i], units[i], unknowns[i*width:][:width])
		shift[0] -= shift[1] * doubts[i].centre
		floats.Add(gains[i], shift)
	}
	return gains
}

// ridge returns the mean of x, given that design·x is y plus noise and that x is
// standard normal. The noise is estimated too, from rows independent equations (MacKay, 1992).
func ridge(design *mat.Dense, y []float64, rows float64) []float64 {
	_, size := design.Dims()
	x, observed := mat.NewVecDense(size, nil), mat.NewVecDense(len(y), y)
	var gram, precision, covariance mat.SymDense
	var moment, residual mat.VecDense
	gram.SymOuterK(1, design.T())
	moment.MulVec(design.T(), observed)
	noise := floats.Dot(y, y) / rows
	for range 3 {
		precision.ScaleSym(1/noise, &gram)
		for k := range size {
			precision.SetSym(k, k, precision.At(k, k)+1)
		}
		var factors mat.Cholesky
		if !(noise > 0) || !factors.Factorize(&precision) || factors.InverseTo(&covariance) != nil {
			break // the fit so far leaves no noise to speak of
		}
		x.MulVec(&covariance, &moment)
		x.ScaleVec(1/noise, x)
		residual.MulVec(design, x)
		residual.SubVec(&residual, observed)
		noise = mat.Dot(&residual, &residual) / max(rows-(float64(size)-covariance.Trace()), 1)
	}
	return x.RawVector().Data
}
