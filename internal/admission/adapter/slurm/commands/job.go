package commands

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Phase is how far a job has come.
type Phase uint8

// The phases. A job that is suspended or being set up counts as running, and one that is completing as ended.
const (
	Pending Phase = iota
	Running
	Ended
)

// Job is a job, a task of an array, or a component of a heterogeneous job.
type Job struct {
	// ID is as users write it: 12, 12_3 or 12+1. Record is the number of Slurm's record, which an array's tasks share
	// until they are split off.
	ID, Record string
	Phase      Phase
	// Reason is Slurm's word for why it waits.
	Reason   string
	Priority int64 // 0 while it is held

	// A time is 0 where there is none. The Start of a pending job is Slurm's estimate.
	Submit, Eligible, Start, End cluster.Millis
	Ask
	Name     string
	NodeList string // as Slurm shortens it; see ExpandHosts
}

// Ask is what a job asks for, or has been given, and who asks.
type Ask struct {
	Account, User, QOS string
	// Partitions is a list with commas, and Features an expression.
	Partitions, Features, GPUModel, Reservation string
	Limit                                       cluster.Millis // 0 where there is none
	// These are totals over its nodes.
	Nodes, CPUs, MemoryMiB, GPUs int64
	// Exclusive is true where it takes whole nodes.
	Exclusive bool
}

// Ran reports whether it has had nodes.
func (j *Job) Ran() bool { return j.Phase != Pending && j.Start > 0 && j.NodeList != "" }

// IsEligible reports whether a pending job competes for nodes by now: it is not held, and waits for no other job and no date.
func (j *Job) IsEligible(now cluster.Millis) bool {
	const clockSkew = cluster.Minute
	return j.Priority > 0 && j.Eligible > 0 && j.Eligible <= now+clockSkew && j.Reason != "BeginTime" && !strings.HasPrefix(j.Reason, "Dependency")
}

// WaitsForRoom reports whether nothing keeps it from starting but the jobs that run, and those ahead of it. That is not
// so for one that is held, dependent or over a limit. Reasons are many and new ones come, so only these few count.
func (j *Job) WaitsForRoom() bool {
	if j.Phase != Pending || j.Priority == 0 || j.Eligible == 0 {
		return false
	}
	return j.Reason == "None" || j.Reason == "Priority" || j.Reason == "Resources" ||
		strings.HasPrefix(j.Reason, "ReqNodeNotAvail") || strings.HasPrefix(j.Reason, "Nodes required for job are")
}

// WaitsForReservation reports whether it could not end before nodes that it needs are reserved for others.
func (j *Job) WaitsForReservation() bool {
	return strings.HasPrefix(j.Reason, "ReqNodeNotAvail") && strings.Contains(strings.ToLower(j.Reason), "reserved")
}

var jobID = regexp.MustCompile(`^\d{1,10}([_+]\d{1,10})?$`)

// IsJobID reports whether text names one job, and so is safe to hand to scontrol.
func IsJobID(text string) bool { return jobID.MatchString(text) }

func phaseOf(state string) Phase {
	switch state {
	case "PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT", "EXPEDITING":
		return Pending
	case "RUNNING", "CONFIGURING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING":
		return Running
	}
	return Ended
}

// instant reads seconds since the epoch. Any word, such as Unknown, means that there is none.
func instant(cell string) cluster.Millis {
	seconds, err := strconv.ParseUint(cell, 10, 33)
	if err != nil {
		return 0
	}
	return cluster.Millis(seconds) * cluster.Second
}

// timeLimit reads [[DAYS-]HOURS:]MINUTES:SECONDS. Any word, such as UNLIMITED, means that there is none.
func timeLimit(cell string) cluster.Millis {
	parts := strings.FieldsFunc(cell, func(r rune) bool { return r == '-' || r == ':' })
	units := []cluster.Millis{cluster.Day, cluster.Hour, cluster.Minute, cluster.Second}
	if len(parts) > len(units) {
		return 0
	}
	var limit cluster.Millis
	for i, unit := range units[len(units)-len(parts):] {
		n, err := strconv.ParseUint(parts[i], 10, 15)
		if err != nil {
			return 0
		}
		limit += cluster.Millis(n) * unit
	}
	return limit
}

// readTRES takes in a list such as "cpu=8,mem=62.50G,node=2,gres/gpu=2,gres/gpu:a100=2".
func (a *Ask) readTRES(list string) error {
	var typedGPUs int64
	for pair := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(pair, "=")
		var err error
		switch {
		case name == "cpu":
			a.CPUs, err = quantity(text, 0)
		case name == "node":
			a.Nodes, err = quantity(text, 0)
		case name == "mem":
			a.MemoryMiB, err = quantity(text, 2)
		case name == "gres/gpu":
			a.GPUs, err = quantity(text, 0)
		case strings.HasPrefix(name, "gres/gpu:"):
			typedGPUs, err = quantity(text, 0)
		}
		if err != nil {
			return err
		}
	}
	a.Nodes, a.GPUs = max(a.Nodes, 1), max(a.GPUs, typedGPUs)
	return nil
}

// quantity reads a number that may end in K, M, G, T or P, in units of 1024 to the given power.
func quantity(text string, unitPower int) (int64, error) {
	const largest, suffixes = 1 << 40, "KMGTP"
	number, power := text, unitPower
	if last := len(text) - 1; last > 0 && strings.IndexByte(suffixes, text[last]) >= 0 {
		number, power = text[:last], 1+strings.IndexByte(suffixes, text[last])
	}
	value, err := strconv.ParseFloat(number, 64)
	value = value * float64(int64(1)<<(10*power)) / float64(int64(1)<<(10*unitPower))
	if err != nil || !(value >= 0) {
		return 0, fmt.Errorf("%q is not an amount", text)
	}
	return int64(min(value+0.5, largest)), nil
}

// gpuRequest finds "gres:gpu:a100:2", which is how 22.05 puts it, and "gres/gpu:a100:2" or "gres/gpu=2", as later ones do.
var gpuRequest = regexp.MustCompile(`(?:^|,)gres[:/]gpu(?::([^:=,]*[^:=,\d][^:=,]*))?(?:[:=](\d{1,6}))?(?:,|$)`)

// requestedGPUs returns the model, if any, and the number of GPUs in a request.
func requestedGPUs(request string) (model string, count int64) {
	match := gpuRequest.FindStringSubmatch(request)
	if match == nil {
		return "", 0
	}
	count, err := strconv.ParseInt(match[2], 10, 64)
	if err != nil {
		count = 1
	}
	return match[1], count
}
