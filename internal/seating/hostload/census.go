package hostload

import (
	"bytes"
	"slices"
	"strconv"
)

// The census's costs are in reads of an open file, which take some 10 µs each.
const (
	readsPerSec   = 200
	mostReads     = 1500 // that can be saved up
	firstReads    = 20_000
	openCost      = 2
	mostWatched   = 512
	newestTasks   = 16
	idleUntilDrop = 5 // counts that find a watched task asleep
)

// census counts the tasks that run or wait on some of a machine's cores, which the kernel does not.
// It watches the few tasks that were runnable of late. Only when they fall short of the machine's
// own count does it look for more: among the newest tasks, and then by a sweep over all of them.
// A budget bounds its cost on any machine; when that is spent, the last count stands.
type census struct {
	files     *kernelFiles
	mine      map[int]bool
	quota     *quota
	watched   map[string]*task // by id
	newestID  int
	processes []string // that the sweep has yet to visit
	threads   []string
	credit    float64
	last      tally
}

type task struct {
	statPath          string
	isOwn, inMyCgroup bool
	core              int
	asleepFor         int // counts in a row
}

type tally struct {
	onMyCores, inMyCgroup float64
	crowdedShare          float64 // of my cores at work, those where a task waits
}

func newCensus(files *kernelFiles, mine map[int]bool, quota *quota) *census {
	return &census{files: files, mine: mine, quota: quota, watched: map[string]*task{}}
}

// take counts, given how many tasks are runnable on the whole machine.
func (c *census) take(elapsedSec float64, runnable int) tally {
	c.credit = min(c.credit+elapsedSec*readsPerSec, mostReads)
	if elapsedSec == 0 {
		c.credit = firstReads
	}
	if c.credit <= 0 {
		return c.last
	}
	missing := runnable - c.recheck()
	if c.quota != nil {
		missing = mostWatched // the machine's count leaves out throttled tasks
	}
	if missing > 0 {
		missing -= c.visitNewest()
	}
	// Half of the savings stay back, so that a long sweep does not stop the rechecks.
	for restarted := false; missing > 0 && c.credit > mostReads/2; {
		switch {
		case len(c.threads) > 0:
			missing -= c.visit(pop(&c.threads))
		case len(c.processes) > 0:
			if id := pop(&c.processes); id[0] >= '0' && id[0] <= '9' {
				c.threads = c.files.list("/proc/" + id + "/task")
				c.credit -= openCost
			}
		case restarted:
			missing = 0
		default:
			c.processes, restarted = c.files.list("/proc"), true
			c.credit -= float64(len(c.processes)) / 8
		}
	}
	c.last = c.count()
	return c.last
}

// pop takes from the end, where the youngest are.
func pop(ids *[]string) string {
	last := len(*ids) - 1
	id := (*ids)[last]
	*ids = slices.Delete(*ids, last, last+1)
	return id
}

// recheck returns how many of the watched tasks are runnable.
func (c *census) recheck() (runnable int) {
	for id, t := range c.watched {
		c.credit--
		stat := c.files.read(t.statPath)
		if core, ok := runnableOn(stat); ok {
			t.core, t.asleepFor = core, 0
			runnable++
		} else if t.asleepFor++; stat == nil || t.asleepFor >= idleUntilDrop && !t.isOwn {
			c.files.forget(t.statPath)
			delete(c.watched, id)
		}
	}
	return runnable
}

// visitNewest looks at the ids given out since it last did. /proc/loadavg ends in the latest.
func (c *census) visitNewest() (found int) {
	var fields [5]float64
	numbers(c.files.read("/proc/loadavg"), fields[:])
	newest := int(min(fields[4], 1<<30))
	for id := newest; id > max(c.newestID, newest-newestTasks); id-- {
		found += c.visit(strconv.Itoa(id))
	}
	c.newestID = newest
	return found
}

// visit starts to watch a task if it is runnable, and then returns 1.
func (c *census) visit(id string) int {
	if c.watched[id] != nil || len(c.watched) >= mostWatched {
		return 0
	}
	c.credit -= openCost
	dir := "/proc/" + id + "/task/" + id // any thread has one, though /proc lists only processes
	t := &task{statPath: dir + "/stat"}
	var ok bool
	if t.core, ok = runnableOn(c.files.read(t.statPath)); !ok {
		c.files.forget(t.statPath)
		return 0
	}
	t.isOwn = c.files.exists("/proc/self/task/" + id)
	if c.quota != nil {
		name, _ := membership(string(c.files.readOnce(dir+"/cgroup")), "cpu")
		t.inMyCgroup = isWithin(name, c.quota.group.name)
	}
	c.watched[id] = t
	return 1
}

func (c *census) count() tally {
	var found tally
	perCore, crowded := map[int]int{}, 0.0
	for _, t := range c.watched {
		if t.asleepFor > 0 || t.isOwn || !c.mine[t.core] {
			continue
		}
		found.onMyCores++
		if t.inMyCgroup {
			found.inMyCgroup++
		}
		if perCore[t.core]++; perCore[t.core] == 2 {
			crowded++
		}
	}
	found.crowdedShare = crowded / float64(max(len(perCore), 1))
	return found
}

// runnableOn reads a task's stat: field 3 is its state and 39 its core. Field 2, its name, is in
// brackets and may hold anything.
func runnableOn(stat []byte) (core int, ok bool) {
	state, rest := word(stat[bytes.LastIndexByte(stat, ')')+1:])
	if string(state) != "R" {
		return 0, false
	}
	var digits []byte
	for range 39 - 3 {
		digits, rest = word(rest)
	}
	value, ok := number(digits)
	return int(value), ok
}
