package commands

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// addUnlistedTasks works round a fault of squeue --array, which leaves out the last task of an array such as 1-99:2.
// An update of all the other tasks would make Slurm split the array into a record for each.
// So where a record's tasks go in steps, it asks squeue for the unexpanded list, to see if there is one more.
func (c *Client) addUnlistedTasks(ctx context.Context, jobs []Job) ([]Job, error) {
	suspects := nextSteppedTasks(jobs)
	if len(suspects) == 0 {
		return jobs, nil
	}
	separator := newSeparator()
	args := []string{"squeue", "--local", "--all", "--noheader", "--states=pending", "--jobs=" + strings.Join(slices.Sorted(maps.Keys(suspects)), ",")}
	env := []string{"SQUEUE_FORMAT2=ArrayJobID:" + separator + ",ArrayTaskID:" + separator, "SLURM_BITSTR_LEN=0"}
	err := c.run(ctx, call{args: args, env: env}, func(output io.Reader) error {
		return eachRow(output, separator, 2, func(cells []string) error {
			next, isSuspect := suspects[cells[0]]
			if _, task, _ := taskOf(next.ID); isSuspect && listsTask(cells[1], task) {
				jobs = append(jobs, next)
				delete(suspects, cells[0])
			}
			return nil
		})
	})
	return jobs, err
}

// nextSteppedTasks returns, by array, the task that would follow those of a record that go in steps, unless it is among the jobs.
func nextSteppedTasks(jobs []Job) map[string]Job {
	tasks, records := map[string][]int{}, map[string]*Job{}
	for i := range jobs {
		// The tasks that have not been split off keep the array's own number.
		if array, task, isTask := taskOf(jobs[i].ID); isTask && jobs[i].Record == array && jobs[i].Phase == Pending {
			tasks[array], records[array] = append(tasks[array], task), &jobs[i]
		}
	}
	suspects := map[string]Job{}
	for array, listed := range tasks {
		slices.Sort(listed)
		last := len(listed) - 1
		if last < 1 || listed[1]-listed[0] == 1 || listed[last]-listed[0] != last*(listed[1]-listed[0]) {
			continue
		}
		next := *records[array]
		next.ID = array + "_" + strconv.Itoa(listed[last]+listed[1]-listed[0])
		suspects[array] = next
	}
	for i := range jobs {
		if array, _, _ := strings.Cut(jobs[i].ID, "_"); suspects[array].ID == jobs[i].ID {
			delete(suspects, array)
		}
	}
	return suspects
}

func taskOf(id string) (array string, task int, isTask bool) {
	array, number, _ := strings.Cut(id, "_")
	task, err := strconv.Atoi(number)
	return array, task, err == nil
}

// listsTask reports whether a list such as 0,3-9:2%4 has the task.
func listsTask(list string, task int) bool {
	list, _, _ = strings.Cut(list, "%")
	for item := range strings.SplitSeq(list, ",") {
		span, stepText, _ := strings.Cut(item, ":")
		firstText, lastText, _ := strings.Cut(span, "-")
		first, err := strconv.Atoi(firstText)
		last, _ := strconv.Atoi(lastText) // 0 for a single task
		step, _ := strconv.Atoi(stepText) // 0 where there is none
		if err == nil && first <= task && task <= max(first, last) && (task-first)%max(step, 1) == 0 {
			return true
		}
	}
	return false
}
