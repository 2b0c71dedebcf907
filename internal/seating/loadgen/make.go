// Package loadgen is the workload generator: it records a host's load or makes one up,
// and puts it on a host again, on all four resources.
package loadgen

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/hostload"
)

// Recipe describes a made-up series.
type Recipe struct {
	Mean    hostload.Point
	StepSec float64
	Steps   int
}

// UsualMean is the load of a moderately busy host.
var UsualMean = hostload.Point{hostload.CPU: 0.5, hostload.Memory: 0.1, hostload.Disk: 2e6, hostload.Network: 2e6}

// Each resource follows the sum of a slow and a quick first-order process. Such a sum is not Markov:
// like real load, it has partial autocorrelations past lag 1.
var swings = [...]struct{ memorySec, varianceShare float64 }{{30, 0.7}, {1, 0.3}}

const logDeviation = 0.8 // so that the busiest twentieth is some three times the mean

// Make returns the series that the seed names. The four resources are independent.
func Make(recipe Recipe, seed numeric.Seed) *hostload.Series {
	series := &hostload.Series{Name: "made-up load", StepSec: recipe.StepSec, Points: make([]hostload.Point, recipe.Steps)}
	for r := range hostload.Resources {
		random := seed.Named(r.String()).Random()
		var levels [len(swings)]float64
		for i := range series.Points {
			normal := 0.0
			for k, swing := range swings {
				kept := math.Exp(-recipe.StepSec / swing.memorySec)
				if i == 0 {
					kept = 0
				}
				levels[k] = kept*levels[k] + math.Sqrt(1-kept*kept)*random.NormFloat64()
				normal += math.Sqrt(swing.varianceShare) * levels[k]
			}
			series.Points[i][r] = around(recipe.Mean[r], normal, r == hostload.Memory)
		}
	}
	return series
}

// around turns a standard normal value into one with the given mean: a share, or any positive amount.
func around(mean, normal float64, isShare bool) float64 {
	if isShare {
		return mean + min(mean, 1-mean)*(distuv.UnitNormal.CDF(normal)-0.5)
	}
	return mean * math.Exp(logDeviation*normal-logDeviation*logDeviation/2)
}
