package hostsim

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher/usher/internal/numeric"
)

// The baselines' settings, from a grid search over the standard scenarios on seeds that are not reported.
const (
	loadScatter    = 0.5
	queueScatter   = 0.45
	spareCoreSlope = 0.7
	homeDiscount   = 0.7
	latencyStep    = 0.03
	latencyPower   = 1.5
)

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
	return r.least(loadScatter, func(host int) float64 {
		return (r.sensors[host].loadAverage + r.unseen(j, host) + 1) / float64(r.Hosts[host].Cores)
	})
}

// delay is the queue over the speed. A queue shorter than the cores counts for less, and staying at home saves the sending.
func (r *rule) delay(j *job, host int) float64 {
	perCore := (r.sensors[host].tasks + r.unseen(j, host) + 1) / float64(r.Hosts[host].Cores)
	delay := max(perCore, 1+spareCoreSlope*(perCore-1)) / r.sensors[host].speed
	if host == j.origin {
		return homeDiscount * delay
	}
	return delay
}

func (r *rule) shortestQueue(j *job) int {
	return r.least(queueScatter, func(host int) float64 { return r.delay(j, host) })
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
