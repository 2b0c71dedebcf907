//go:build unix

// Simpy compares the simulator's speed with that of a SimPy model of the same cloud.
package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/replay"
)

//go:embed model.py
var model string

const (
	nodes, turns   = 800, 20
	warmUp, aTurn  = 400 * cluster.Hour, 20 * cluster.Hour
	measured       = turns * aTurn
	revenueApartBy = 0.1 // over three standard deviations of the difference of two such runs
)

// A result is one side's work over some simulated time.
type result struct {
	Events, Revenue, Seconds float64
}

type modelScenario struct {
	Nodes    int
	Capacity cluster.Vector
	Types    []modelType
}

type modelType struct {
	ArrivalsPerHour, MeanHours, PricePerHour float64
	Demand                                   cluster.Vector
}

func main() {
	runtime.GOMAXPROCS(1)
	if err := compare(); err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	scenario, err := config.Load("reference")
	if err != nil {
		return err
	}
	scenario = scenario.WithNodes(nodes)
	python := exec.Command(cmp.Or(os.Getenv("PYTHON"), "python3"), "-c", model) //nolint:gosec // the user picks the interpreter
	python.Stderr = os.Stderr
	requests, inErr := python.StdinPipe()
	answers, outErr := python.StdoutPipe()
	if err := errors.Join(inErr, outErr, python.Start()); err != nil {
		return err
	}
	ours, theirs, err := takeTurns(scenario, requests, answers)
	if err := errors.Join(err, requests.Close(), python.Wait()); err != nil {
		return fmt.Errorf("the model failed; PYTHON must name Python 3.10 or later with SimPy: %w", err)
	}

	nodeHours := nodes * measured.Hours()
	const line = "%s: %9.0f events a second, %.3f per node-hour\n"
	fmt.Fprintf(os.Stdout, line, "usher", ours.Events/ours.Seconds, ours.Revenue/nodeHours)
	fmt.Fprintf(os.Stdout, line, "SimPy", theirs.Events/theirs.Seconds, theirs.Revenue/nodeHours)
	fmt.Fprintf(os.Stdout, "ratio: %9.1f\n", ours.Events/ours.Seconds/(theirs.Events/theirs.Seconds))
	if math.Abs(ours.Revenue-theirs.Revenue)/nodeHours > revenueApartBy {
		return errors.New("the revenues disagree, so the two do not simulate the same cloud")
	}
	return nil
}

// takeTurns warms both sides up, and then advances them in turn.
func takeTurns(scenario *workload.Scenario, requests io.Writer, answers io.Reader) (ours, theirs result, err error) {
	described := modelScenario{Nodes: nodes, Capacity: scenario.Cluster.Pools[0].Capacity}
	for _, t := range scenario.Types {
		described.Types = append(described.Types, modelType{t.ArrivalsPerHour, t.Lifetime.Mean.Hours(), t.Request.PricePerHour, t.Request.Demand})
	}
	ask, hear := json.NewEncoder(requests), json.NewDecoder(answers)
	if err := errors.Join(ask.Encode(described), ask.Encode(warmUp.Hours()), hear.Decode(new(result))); err != nil {
		return ours, theirs, err
	}
	run := replay.New(scheduler.Config{Cluster: scenario.Cluster, Policy: policy.AdmitAll{}}, workload.NewPoisson(scenario.Types, 1))
	tally := &run.Tally
	tally.From, tally.To = warmUp, warmUp+measured
	run.Until(warmUp)
	run.Events = 0
	for now := warmUp + aTurn; now <= tally.To; now += aTurn {
		var turn result
		if err := errors.Join(ask.Encode(aTurn.Hours()), hear.Decode(&turn)); err != nil {
			return ours, theirs, err
		}
		theirs = result{theirs.Events + turn.Events, theirs.Revenue + turn.Revenue, theirs.Seconds + turn.Seconds}
		start := processorTime()
		run.Until(now)
		ours.Seconds += (processorTime() - start).Seconds()
	}
	ours.Events, ours.Revenue = float64(run.Events), tally.Revenue(tally.To)
	return ours, theirs, nil
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
