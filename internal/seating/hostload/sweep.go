package hostload

import "slices"

const (
	listCost  = 1.0 / 8  // of a name in /proc, in reads
	clockCost = 1.0 / 16 // of a process's clock
	// A process with a watched task at work is searched for more only once in this many laps.
	thoroughEvery = 4
)

// A lap is one pass of the sweep over the processes that have lately used a core.
type lap struct {
	number    int
	ageSec    float64
	cpuSec    map[string]float64 // of each process, as the lap began
	processes []string           // still to visit
	threads   []string
}

// sweep goes on from where it stopped, until it has found that many of the machine's runnable tasks.
func (c *census) sweep(missing, runnable int) {
	for restarted := false; missing > 0 && c.sweepCredit > 0; {
		switch {
		case len(c.lap.threads) > 0:
			missing -= c.visit(pop(&c.lap.threads))
			c.sweepCredit -= openCost
		case len(c.lap.processes) > 0:
			threads := c.files.list("/proc/" + pop(&c.lap.processes) + "/task")
			if c.lap.number%thoroughEvery == 1 || !slices.ContainsFunc(threads, c.isAtWork) {
				c.lap.threads = threads
			}
			c.sweepCredit -= openCost
		case restarted:
			return
		default:
			c.startLap(runnable)
			restarted = true
		}
	}
}

// startLap passes over the processes that have had far less than a runnable task's fair share of a core.
// Their clocks tell that at a small part of the cost of their files.
func (c *census) startLap(runnable int) {
	next := lap{number: c.lap.number + 1, cpuSec: map[string]float64{}}
	leastSec := c.lap.ageSec / float64(4*max(runnable, 1))
	for _, id := range c.files.list("/proc") {
		c.sweepCredit -= listCost
		if id[0] < '0' || id[0] > '9' {
			continue
		}
		usedSec, hasClock := c.files.processSeconds(id)
		if hasClock {
			next.cpuSec[id] = usedSec
			c.sweepCredit -= clockCost
		}
		if !hasClock || usedSec-c.lap.cpuSec[id] >= leastSec {
			next.processes = append(next.processes, id)
		}
	}
	c.lap = next
}

func (c *census) isAtWork(id string) bool {
	t := c.watched[id]
	return t != nil && t.asleepFor == 0
}

// pop takes from the end, where the youngest are.
func pop(ids *[]string) string {
	last := len(*ids) - 1
	id := (*ids)[last]
	*ids = slices.Delete(*ids, last, last+1)
	return id
}
