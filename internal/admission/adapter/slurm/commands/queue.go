package commands

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// MaxJobs bounds the jobs that are read at once, counting each task of an array.
const MaxJobs = 500_000

// The fields that are asked of squeue, in order.
const (
	recordField = iota
	arrayField
	taskField
	hetJobField
	hetOffsetField
	stateField
	reasonField
	priorityField
	submitField
	eligibleField
	startField
	endField
	limitField
	tresField
	perNodeField
	perJobField
	perTaskField
	tasksField
	sharingField
	nodeListField
	partitionField
	qosField
	accountField
	userField
	reservationField
	featureField
	nameField
)

var queueFields = [...]string{
	recordField: "JobID", arrayField: "ArrayJobID", taskField: "ArrayTaskID", hetJobField: "HetJobID", hetOffsetField: "HetJobOffset",
	stateField: "State", reasonField: "Reason", priorityField: "PriorityLong",
	submitField: "SubmitTime", eligibleField: "EligibleTime", startField: "StartTime", endField: "EndTime", limitField: "TimeLimit",
	tresField: "tres-alloc", perNodeField: "tres-per-node", perJobField: "tres-per-job", perTaskField: "tres-per-task",
	tasksField: "NumTasks", sharingField: "OverSubscribe", nodeListField: "NodeList", partitionField: "Partition", qosField: "QOS",
	accountField: "Account", userField: "UserName", reservationField: "Reservation", featureField: "Feature", nameField: "Name",
}

// Queue returns the jobs that the controller knows. It keeps those that have ended for MinJobAge, so a job that came and went
// since the last call is among them.
func (c *Client) Queue(ctx context.Context) (jobs []Job, err error) {
	separator := newSeparator()
	// Other users can read a command's arguments, but not its environment.
	format := "SQUEUE_FORMAT2=" + strings.Join(queueFields[:], ":"+separator+",") + ":" + separator
	args := []string{"squeue", "--local", "--all", "--array", "--noheader", "--states=all", "--sort=i"}
	err = c.run(ctx, call{args: args, env: []string{format}}, func(output io.Reader) (err error) {
		jobs, err = readQueue(output, separator)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.addUnlistedTasks(ctx, jobs)
}

func readQueue(output io.Reader, separator string) (jobs []Job, err error) {
	err = eachRow(output, separator, len(queueFields), func(cells []string) error {
		if len(jobs) == MaxJobs {
			return fmt.Errorf("there are over %d jobs and tasks", MaxJobs)
		}
		job, err := queuedJob(cells)
		jobs = append(jobs, job)
		return err
	})
	return jobs, err
}

func queuedJob(cells []string) (Job, error) {
	j := Job{
		ID: cells[recordField], Record: cells[recordField], Phase: phaseOf(cells[stateField]), Reason: cells[reasonField],
		Submit: instant(cells[submitField]), Eligible: instant(cells[eligibleField]), Start: instant(cells[startField]),
		Name: cells[nameField], NodeList: given(cells[nodeListField]),
		Ask: Ask{
			Account: given(cells[accountField]), User: cells[userField], QOS: given(cells[qosField]), Partitions: cells[partitionField],
			Features: given(cells[featureField]), Reservation: given(cells[reservationField]), Limit: timeLimit(cells[limitField]),
			Exclusive: cells[sharingField] == "NO",
		},
	}
	if given(cells[taskField]) != "" {
		j.ID = cells[arrayField] + "_" + cells[taskField]
	} else if given(cells[hetJobField]) != "" {
		j.ID = cells[hetJobField] + "+" + cells[hetOffsetField]
	}
	if j.Phase == Ended {
		j.End = instant(cells[endField])
	}
	var err error
	j.Priority, err = strconv.ParseInt(cells[priorityField], 10, 64)
	if err != nil || !IsJobID(j.ID) {
		return j, fmt.Errorf("%.40q, of priority %.40q, is no job", j.ID, cells[priorityField])
	}
	if err := j.readTRES(cells[tresField]); err != nil {
		return j, fmt.Errorf("job %s: %w", j.ID, err)
	}
	// GPUs are among a job's TRES only where AccountingStorageTRES lists them.
	tasks, _ := strconv.ParseInt(cells[tasksField], 10, 32) // N/A where it is not known
	for i, times := range []int64{j.Nodes, 1, max(tasks, 1)} {
		model, count := requestedGPUs(cells[perNodeField+i])
		j.GPUModel, j.GPUs = cmp.Or(j.GPUModel, model), max(j.GPUs, count*times)
	}
	return j, nil
}
