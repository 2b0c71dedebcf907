package hostsim

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/internal/numeric"
)

// tracker sends jobs where they have lately been quick, as a proxy does with its servers. It hears of every
// job's end, and keeps for each host a moving average of the logarithm of time over the command's usual time.
type tracker struct {
	rule
	slowness []float64
	usual    map[string]float64 // the logarithm of each command's time
	inFlight [][]float64        // by origin and host
}

func newTracker(seed numeric.Seed) policy {
	return &tracker{rule: rule{random: seed.Random()}, usual: map[string]float64{}}
}

func (t *tracker) start(w *world) {
	t.world, t.inFlight = w, make([][]float64, len(w.Hosts))
	for origin := range t.inFlight {
		t.inFlight[origin] = make([]float64, len(w.Hosts))
	}
	if t.slowness == nil {
		t.slowness = make([]float64, len(w.Hosts))
	}
}

func (t *tracker) choose(j *job) int {
	weights := make([]float64, len(t.Hosts))
	for host, h := range t.Hosts {
		cores := float64(h.Cores)
		weights[host] = cores * t.sensors[host].speed * math.Pow(math.Exp(t.slowness[host])*(1+t.inFlight[j.origin][host]/cores), -latencyPower)
	}
	host := int(distuv.NewCategorical(weights, t.random).Rand())
	t.inFlight[j.origin][host]++
	return host
}

func (t *tracker) finished(ended *task) {
	t.inFlight[ended.origin][ended.host]--
	took := math.Log(ended.endSec - ended.submitSec)
	usual, known := t.usual[ended.command]
	if !known {
		t.usual[ended.command] = took
		return
	}
	t.usual[ended.command] += 0.02 * (took - usual)
	t.slowness[ended.host] += latencyStep * (took - usual - t.slowness[ended.host])
}
