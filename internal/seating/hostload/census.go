package hostload

import (
	"bytes"
	"strconv"
)

// The census's costs are in reads of an open file, which take some 10 µs each.
const (
	watchReadsPerSec = 100
	sweepReadsPerSec = 60
	savingsSec       = 10 // how long a budget can be saved up
	firstSweepReads  = 20_000
	openCost         = 2
	mostWatched      = 512
	newestTasks      = 16
	idleUntilDrop    = 5 // counts that find a watched task asleep
)

// census counts the tasks that run or wait on some of a machine's cores, which the kernel does not.
// It watches the few tasks that were runnable of late. Only when they fall short of the machine's
// own count does it look for more: among the newest tasks, and then by a sweep over busy processes.
// Budgets bound its cost on any machine; when they are spent, the last count stands.
type census struct {
	files                    *kernelFiles
	mine                     map[int]bool
	quota                    *quota
	watched                  map[string]*task // by id
	newestID                 int
	lap                      lap
	watchCredit, sweepCredit float64 // apart, so that neither starves the other
	last                     tally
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

// earn adds to the budgets.
func (c *census) earn(elapsedSec float64) {
	c.lap.ageSec += elapsedSec
	c.watchCredit = min(c.watchCredit+elapsedSec*watchReadsPerSec, savingsSec*watchReadsPerSec)
	c.sweepCredit = min(c.sweepCredit+elapsedSec*sweepReadsPerSec, savingsSec*sweepReadsPerSec)
}

// take counts, given how many tasks are runnable on the whole machine.
func (c *census) take(elapsedSec float64, runnable int) tally {
	c.earn(elapsedSec)
	if elapsedSec == 0 {
		c.watchCredit, c.sweepCredit = savingsSec*watchReadsPerSec, firstSweepReads
	}
	if c.watchCredit <= 0 {
		return c.last
	}
	missing := runnable - c.recheck()
	if c.quota != nil {
		missing = mostWatched // the machine's count leaves out throttled tasks
	}
	if missing > 0 && c.watchCredit > watchReadsPerSec { // a storm of forks must leave enough for the next count
		missing -= c.visitNewest()
	}
	c.sweep(missing, runnable)
	c.last = c.count()
	return c.last
}

// recheck returns how many of the watched tasks are runnable.
func (c *census) recheck() (runnable int) {
	for id, t := range c.watched {
		c.watchCredit--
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
		c.watchCredit -= openCost
	}
	c.newestID = newest
	return found
}

// visit starts to watch a task if it is runnable, and then returns 1.
func (c *census) visit(id string) int {
	if c.watched[id] != nil || len(c.watched) >= mostWatched {
		return 0
	}
	dir := "/proc/" + id + "/task/" + id // any thread has one, though /proc lists only processes
	t := &task{statPath: dir + "/stat"}
	var ok bool
	if t.core, ok = runnableOn(c.files.read(t.statPath)); !ok {
		c.files.forget(t.statPath)
		return 0
	}
	t.isOwn = c.files.exists("/proc/self/task/" + id)
	if c.quota != nil {
		t.inMyCgroup = isWithin(cpuCgroupOf(c.files, id), c.quota.group.name)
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
