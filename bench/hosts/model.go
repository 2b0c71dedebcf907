//go:build linux

package main

import (
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/experiment"
	"github.com/usher/usher/internal/seating/loadindex"
)

const (
	tickSec        = 0.01
	ticksPerSample = 10
	ticksPerReport = 50
	startupCPUSec  = 0.03 // of each job, on either side
	modelSeeds     = 100
)

var modelHosts = []string{"a", "b"}

// A mishap is something that may befall usher's first round on real hosts.
type mishap struct {
	name       string
	unseenSec  float64 // for which the agents miss the busy processes
	falseTasks float64 // on the idle host, in its agent's first sample
	speedError float64 // of the idle host's calibration
	stallSec   float64 // from the first job's start, in which no job can end, as when the disk is stuck
}

var mishaps = []mishap{
	{name: "None"},
	{name: "The busy processes go unseen for 4 s", unseenSec: 4},
	{name: "The idle host's first sample shows 4 tasks", falseTasks: 4},
	{name: "The idle host is calibrated at half its speed", speedError: 0.5},
	{name: "The disk is stuck for the first 1.5 s", stallSec: 1.5},
	{name: "The disk is stuck for the first 3 s", stallSec: 3},
}

// A model is the stream with no machine behind it: each core is shared equally by its tasks, and agents report as real ones do.
type model struct {
	mishap
	balancer *balance.Balancer // nil for one queue that feeds whichever host is free, as parallel -j1 does
	ticks    int
	busy     [2]float64
	filters  [2]loadindex.Filter
	reported [2]float64 // run queues
	running  [2][]*modelJob
}

type modelJob struct {
	id                               balance.ID
	atSec, startSec, cpuSec, leftSec float64
}

// modelStreams plays the first round of the stream from an empty model, under each mishap, and then three more.
func modelStreams(o options) {
	fmt.Fprintln(os.Stdout, "| Mishap | First round over one queue's | At the first seed | Next three rounds |\n| --- | --- | --- | --- |")
	for _, mishap := range mishaps {
		var first, later [2]side
		for seed := range modelSeeds {
			r := rig{options: o}
			r.seed += uint64(seed)
			for i, m := range []*model{{mishap: mishap, balancer: balance.New(numeric.Seed(seed))}, {}} {
				m.filters[1].Prefill(loadindex.Sample{loadindex.RunQueue: m.falseTasks}, loadindex.Sample{loadindex.RunQueue: m.falseTasks})
				play := func(round int) float64 { return m.play(r.jobs(round), round, float64(o.loadTasks)) }
				first[i].rounds = append(first[i].rounds, play(0))
				later[i].rounds = append(later[i].rounds, play(1)+play(2)+play(3))
			}
		}
		fmt.Fprintf(os.Stdout, "| %s | %s | %.2f | %s |\n", mishap.name, interval(first[0].over(&first[1]), 2),
			first[0].rounds[0]/first[1].rounds[0], interval(later[0].over(&later[1]), 2))
	}
}

func (m *model) nowSec() float64 { return float64(m.ticks) * tickSec }

// play returns a round's mean completion time.
func (m *model) play(stream []experiment.Job, round int, loadTasks float64) (meanSec float64) {
	var line []*modelJob
	for _, job := range stream {
		cpuSec := job.CPUSec + startupCPUSec
		line = append(line, &modelJob{atSec: m.nowSec() + (leadIn + job.At).Seconds(), cpuSec: cpuSec, leftSec: cpuSec})
	}
	m.busy[round%2], m.busy[1-round%2] = loadTasks, 0
	for len(line)+len(m.running[0])+len(m.running[1]) > 0 {
		meanSec += m.tick() / float64(len(stream))
		waiting := slices.IndexFunc(append(line, nil), func(j *modelJob) bool { return j == nil || j.atSec > m.nowSec() })
		if waiting > 0 && m.place(line[0], waiting, len(line)%2) {
			line = line[1:]
		}
	}
	for range int(12/tickSec) * (1 - round%2) { // the rival's two turns, under this load and the next
		m.tick()
	}
	return meanSec
}

// place is false if the job waits. One queue tries the hosts in turn, from the given one.
func (m *model) place(j *modelJob, waiting, host int) bool {
	job := balance.Job{Origin: ":", Command: "job"}
	switch {
	case m.balancer == nil:
		if len(m.running[host]) > 0 {
			host = 1 - host
		}
		if len(m.running[host]) > 0 {
			return false
		}
	case m.balancer.ShouldWait(m.nowSec(), job, modelHosts, waiting):
		return false
	default:
		choice := m.balancer.Choose(m.nowSec(), job, modelHosts)
		host, j.id = slices.Index(modelHosts, choice.Host), choice.ID
	}
	j.startSec, m.running[host] = m.nowSec(), append(m.running[host], j)
	return true
}

// tick returns the total completion time of the jobs that end in it.
func (m *model) tick() (totalSec float64) {
	m.ticks++
	for host, jobs := range m.running {
		awake := 0.0
		for _, j := range jobs {
			if j.leftSec > 0 {
				awake++
			}
		}
		m.sample(host, awake)
		m.running[host] = slices.DeleteFunc(jobs, func(j *modelJob) bool {
			j.leftSec -= tickSec / max(1, m.busy[host]+awake)
			if j.leftSec > 0 || m.nowSec() < leadIn.Seconds()+m.stallSec {
				return false
			}
			totalSec += m.nowSec() - j.atSec
			if m.balancer != nil {
				m.report(host)
				m.balancer.Finished(m.nowSec(), j.id, balance.Outcome{Seconds: m.nowSec() - j.startSec, CPUSeconds: j.cpuSec})
			}
			return true
		})
	}
	return totalSec
}

func (m *model) sample(host int, jobs float64) {
	if m.balancer == nil || m.ticks%ticksPerSample != 0 {
		return
	}
	tasks := m.busy[host] + jobs
	if m.nowSec() < m.unseenSec {
		tasks = max(min(1, tasks), jobs)
	}
	m.filters[host].Push(m.nowSec(), loadindex.Sample{
		loadindex.RunQueue: tasks, loadindex.CPUBusy: min(1, tasks), loadindex.CPUPressure: numeric.Clamp(tasks-1, 0, 1),
	})
	if m.ticks%ticksPerReport == 0 || math.Abs(m.filters[host].Window().Now()[loadindex.RunQueue]-m.reported[host]) >= 0.5 {
		m.report(host)
	}
}

func (m *model) report(host int) {
	window := m.filters[host].Window()
	m.reported[host] = window.Now()[loadindex.RunQueue]
	m.balancer.Report(m.nowSec(), modelHosts[host], balance.Report{Cores: 1, Speed: 1 - float64(host)*m.speedError, Window: window})
}
