package hostsim

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/loadindex"
)

// task is a job on its host, or on its way there.
type task struct {
	*job
	host             int
	startSec, endSec float64
	left             float64 // the share of its work that is still to do
	perSec           float64 // and that it does in a second; 0 until it starts
}

// machine is a host at work. A job alternates finely between CPU, disk and network, and each of those
// is shared equally by the tasks that are at it. Rates are constant between events.
type machine struct {
	Host
	background []Load
	stepSec    float64

	nowSec float64
	step   int
	tasks  []task
	queues queues
	sensor *sensor // nil in a what-if
}

// queues holds the mean number of tasks at each resource, the background's included.
type queues struct {
	cpu, disk, network float64
	diskIdle           float64 // the share of the time that no task waits for the disk
	memory             float64 // the share in use, which may exceed 1
}

// paging returns the time that a job waits for pages, over its time on an idle host.
// It takes no capacity from other jobs, so a host that pages is slow but does not collapse.
func (q *queues) paging() float64 { return numeric.Clamp(3*(q.memory-0.95), 0, 3) }

// sendSec returns how long a job would take to arrive, sharing the host's link.
func (m *machine) sendSec(j *job, host int) float64 {
	if host == j.origin {
		return 0
	}
	return j.kind.SendSec * (1 + m.queues.network)
}

func (m *machine) accept(j *job, host int) {
	m.tasks = append(m.tasks, task{job: j, host: host, startSec: m.nowSec + m.sendSec(j, host), left: 1})
}

// idleSec returns a job's time at each resource, were it alone.
func (m *machine) idleSec(j *job) (cpu, disk, network float64) {
	return j.cpuSec / float64(j.kind.Threads) / m.Speed, j.diskSec / m.DiskSpeed, j.networkSec
}

// share sets the tasks' rates. The queues stretch each job's time at a resource, and the stretched times
// make the queues, so it iterates from the last solution to a fixed point.
func (m *machine) share() {
	load, cores := m.background[m.step%len(m.background)], float64(m.Cores)
	m.queues.memory = load.Memory
	for i := range m.tasks {
		if t := &m.tasks[i]; t.startSec <= m.nowSec {
			m.queues.memory += float64(t.kind.MemoryBytes) / float64(m.MemoryBytes)
		}
	}
	for range 100 {
		was := m.queues
		q := queues{cpu: load.CPU * cores, disk: load.Disk, network: load.Network, diskIdle: max(0, 1-load.Disk), memory: was.memory}
		for i := range m.tasks {
			t := &m.tasks[i]
			if t.startSec > m.nowSec {
				continue
			}
			cpu, disk, network := m.idleSec(t.job)
			paging := was.paging() * (cpu + disk + network)
			cpu, disk, network = cpu*max(1, was.cpu/cores), disk*max(1, was.disk), network*max(1, was.network)
			t.perSec = 1 / (cpu + disk + network + paging)
			q.cpu += cpu * t.perSec * float64(t.kind.Threads)
			q.disk += disk * t.perSec
			q.network += network * t.perSec
			q.diskIdle *= 1 - disk*t.perSec
		}
		m.queues = q
		if settled(q.cpu/cores, was.cpu/cores) && settled(q.disk, was.disk) && settled(q.network, was.network) {
			break
		}
	}
	if m.sensor != nil {
		m.sensor.note(m.nowSec, m.sample(), m.queues.cpu+m.queues.disk)
	}
}

func settled(queue, was float64) bool { return math.Abs(max(1, queue)-max(1, was)) < 0.002*max(1, was) }

func (m *machine) sample() loadindex.Sample {
	q, cores := &m.queues, float64(m.Cores)
	return loadindex.Sample{
		loadindex.CPUBusy: min(1, q.cpu/cores), loadindex.RunQueue: q.cpu / cores, loadindex.CPUPressure: numeric.Clamp(q.cpu-cores, 0, 1),
		loadindex.MemoryUsed: min(1, q.memory), loadindex.MemoryPressure: q.paging() / (1 + q.paging()),
		loadindex.DiskBusy: min(1, q.disk), loadindex.DiskPressure: 1 - q.diskIdle, loadindex.NetworkBusy: min(1, q.network),
	}
}

// next moves to the next event and reports true, or to untilSec if that comes first.
// An event is a job's start, its end, or a step of the background. A job that ends is appended to ended.
func (m *machine) next(untilSec float64, ended *[]task) bool {
	stepSec := float64(m.step+1) * m.stepSec
	eventSec, ending := stepSec, -1
	for i := range m.tasks {
		if t := &m.tasks[i]; t.perSec == 0 && t.startSec < eventSec {
			eventSec, ending = t.startSec, -1
		} else if t.perSec > 0 && m.nowSec+t.left/t.perSec < eventSec {
			eventSec, ending = m.nowSec+max(0, t.left)/t.perSec, i
		}
	}
	toSec := min(eventSec, untilSec)
	for i := range m.tasks {
		m.tasks[i].left -= m.tasks[i].perSec * (toSec - m.nowSec)
	}
	m.nowSec = toSec
	if eventSec > untilSec {
		return false
	}
	if ending >= 0 {
		m.tasks[ending].endSec = toSec
		*ended = append(*ended, m.tasks[ending])
		m.tasks = slices.Delete(m.tasks, ending, ending+1)
	} else if eventSec == stepSec {
		m.step++
	}
	m.share()
	return true
}

// whatIf is scratch space for looking into a machine's future.
type whatIf struct {
	tasks, ended []task
}

// completionSec returns how long a job would take if it were sent to a machine now and no other came after it.
// It gives up, with +Inf, beyond limitSec.
func (w *whatIf) completionSec(m *machine, j *job, host int, limitSec float64) float64 {
	if cpu, disk, network := m.idleSec(j); cpu+disk+network > limitSec {
		return math.Inf(1)
	}
	future := *m
	w.tasks = append(w.tasks[:0], m.tasks...)
	future.tasks, future.sensor = w.tasks, nil
	future.accept(j, host)
	w.tasks = future.tasks
	for w.ended = w.ended[:0]; future.next(m.nowSec+limitSec, &w.ended); w.ended = w.ended[:0] {
		if len(w.ended) > 0 && w.ended[0].job == j {
			return future.nowSec - m.nowSec
		}
	}
	return math.Inf(1)
}
