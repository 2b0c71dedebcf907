package hostsim

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/internal/numeric"
)

var T = map[string]float64{"lj": 0.1, "qj": 0.1, "slope": 0.2, "home": 0.95, "alpha": 0.2, "k": 3}

// rule is a policy that learns nothing.
type rule struct {
	*world
	pick       func(*rule, *job) int
	random     *rand.Rand
	capacities distuv.Categorical
	sent       [][]sending // by origin: what its reports may not show yet
	whatIf     whatIf
}

type sending struct {
	host  int
	atSec float64
}

func ruleOf(pick func(*rule, *job) int) func(numeric.Seed) policy {
	return func(seed numeric.Seed) policy { return &rule{pick: pick, random: seed.Random()} }
}

func (r *rule) start(w *world) {
	capacities := make([]float64, len(w.Hosts))
	for i, h := range w.Hosts {
		capacities[i] = float64(h.Cores) * w.sensors[i].speed
	}
	r.world, r.capacities, r.sent = w, distuv.NewCategorical(capacities, r.random), make([][]sending, len(w.Hosts))
}

func (r *rule) choose(j *job) int {
	sent := &r.sent[j.origin]
	for len(*sent) > 0 && (*sent)[0].atSec < j.submitSec-r.ReportAgeSec {
		*sent = (*sent)[1:]
	}
	host := r.pick(r, j)
	*sent = append(*sent, sending{host, j.submitSec + r.machines[host].sendSec(j, host)})
	return host
}

func (r *rule) finished(*task) {}

// unseen counts the jobs that j's origin has sent to a host since the host's report.
func (r *rule) unseen(j *job, host int) (jobs float64) {
	for _, s := range r.sent[j.origin] {
		if s.host == host {
			jobs++
		}
	}
	return jobs
}

// least returns the host of the least cost, after each is scattered a little so that the origins do not all agree.
func (r *rule) least(scatter float64, cost func(host int) float64) (best int) {
	least := math.Inf(1)
	for host := range r.Hosts {
		if c := cost(host) * math.Exp(scatter*r.random.NormFloat64()); c < least {
			best, least = host, c
		}
	}
	return best
}

func (r *rule) local(j *job) int { return j.origin }

// byCapacity draws in proportion to cores × speed. A uniform draw would swamp the slow hosts.
func (r *rule) byCapacity(*job) int { return int(r.capacities.Rand()) }

func (r *rule) leastLoad(j *job) int {
	return r.least(T["lj"], func(host int) float64 {
		return (r.sensors[host].loadAverage + r.unseen(j, host) + 1) / float64(r.Hosts[host].Cores)
	})
}

// delay is the queue over the speed. A queue shorter than the cores counts for little, and staying at home saves the sending.
func (r *rule) delay(j *job, host int) float64 {
	perCore := (r.sensors[host].tasks + r.unseen(j, host) + 1) / float64(r.Hosts[host].Cores)
	delay := max(perCore, 1+T["slope"]*(perCore-1)) / r.sensors[host].speed
	if host == j.origin {
		return T["home"] * delay
	}
	return delay
}

func (r *rule) shortestQueue(j *job) int {
	return r.least(T["qj"], func(host int) float64 { return r.delay(j, host) })
}

func (r *rule) twoChoices(j *job) int {
	first, second := r.byCapacity(j), r.byCapacity(j)
	for second == first && len(r.Hosts) > 1 {
		second = r.byCapacity(j)
	}
	if r.delay(j, second) < r.delay(j, first) {
		return second
	}
	return first
}

// oracle knows the job's work, what every host is doing and the background to come, though not the jobs to come.
// It takes the host that would finish the job first.
func (r *rule) oracle(j *job) int {
	best, bestSec := j.origin, math.Inf(1)
	for i := range r.machines {
		host := len(r.machines) - 1 - i
		if seconds := r.whatIf.completionSec(&r.machines[host], j, host, bestSec); seconds < bestSec {
			best, bestSec = host, seconds
		}
	}
	return best
}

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
		weights[host] = cores * t.sensors[host].speed * math.Pow(math.Exp(t.slowness[host])*(1+t.inFlight[j.origin][host]/cores), -T["k"])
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
	t.slowness[ended.host] += T["alpha"] * (took - usual - t.slowness[ended.host])
}
