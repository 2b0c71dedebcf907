package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// ErrBasicPriority means that Slurm ignores the site factors of its jobs, and shows none.
var ErrBasicPriority = errors.New("sprio shows no site factors under priority/basic")

// SiteFactors returns the site factor of each record that sprio shows, by its number. It shows the pending jobs that are
// eligible, and so none that runs, is held or waits for another. Nothing else in Slurm shows a factor.
func (c *Client) SiteFactors(ctx context.Context) (map[string]int64, error) {
	text, err := c.text(ctx, "sprio", "--local", "--noheader", "--format=%i %S")
	if failure, failed := errors.AsType[*Failure](err); failed && strings.Contains(failure.Stderr, "supported priority plugin") {
		return nil, ErrBasicPriority
	}
	if err != nil {
		return nil, err
	}
	factors := map[string]int64{}
	for line := range strings.Lines(text) {
		record, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		factor, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64)
		if err == nil && IsJobID(record) {
			factors[record] = factor
		} else if record != "" && !strings.HasPrefix(line, "Unable to find jobs") {
			return nil, fmt.Errorf("sprio printed %.60q, which is not a job and its site factor", line)
		}
	}
	return factors, nil
}

// An Update sets the site factor of one job, or of the tasks of an array that share a record.
type Update struct {
	IDs    []string
	Factor int64
}

// ErrDenied means that the controller does not take this user for an Operator.
var ErrDenied = errors.New("the controller denies this user the right to set a site factor")

// ErrBusy means that some jobs took no update, since the controller was just entering them in its accounting. The rest did.
var ErrBusy = errors.New("the controller takes no update of some jobs just now")

// SetSiteFactors sends the updates through one scontrol, but for those with a very long list of tasks.
// A job that has ended meanwhile is no error.
func (c *Client) SetSiteFactors(ctx context.Context, updates []Update) error {
	var script strings.Builder
	var calls []call
	for _, u := range updates {
		if len(u.IDs) == 0 || slices.ContainsFunc(u.IDs, func(id string) bool { return !IsJobID(id) }) {
			return fmt.Errorf("%.60q are not the ids of jobs", u.IDs)
		}
		for _, expression := range jobExpressions(u.IDs) {
			words := []string{"scontrol", "update", "JobId=" + expression, "SiteFactor=" + strconv.FormatInt(u.Factor, 10)}
			if len(expression) > maxPipedBytes {
				calls = append(calls, call{args: words})
			} else {
				fmt.Fprintln(&script, strings.Join(words[1:], " "))
			}
		}
	}
	if script.Len() > 0 {
		calls = append(calls, call{args: []string{"scontrol"}, stdin: script.String()})
	}
	var busy error
	for _, one := range calls {
		err := c.update(ctx, one)
		if err != nil && !errors.Is(err, ErrBusy) {
			return err
		}
		busy = cmp.Or(busy, err)
	}
	return busy
}

// update runs one scontrol, and tells its harmless complaints from the others.
func (c *Client) update(ctx context.Context, scontrol call) error {
	err := c.run(ctx, scontrol, func(io.Reader) error { return nil })
	failure, failed := errors.AsType[*Failure](err)
	if !failed || failure.Stderr == "" {
		return err
	}
	err = nil
	for line := range strings.Lines(strings.TrimSpace(failure.Stderr)) {
		switch {
		case strings.Contains(line, "Invalid job id"), strings.Contains(line, "already finished"), strings.Contains(line, "already completing"):
		case strings.HasSuffix(strings.TrimSpace(line), ": No error"): // the other tasks, where some of an array have ended
		case strings.Contains(line, "try again in a bit"):
			err = ErrBusy
		case strings.Contains(line, "Access/permission denied"), strings.Contains(line, "Invalid user id"):
			return ErrDenied
		default:
			return &Failure{Command: failure.Command, Stderr: line, Cause: failure.Cause}
		}
	}
	return err
}

// Some builds of scontrol take 4 KiB in a line of their input, and Linux takes 128 KiB in an argument.
const maxPipedBytes, maxListBytes = 4000, 100_000

// jobExpressions names tasks as in 12_[1-3,7]. The array's own id would also reach those that are held, or that have an
// admin's factor. It takes several only where the list is too long for an argument, since Slurm makes
// a record of each task of an array that is updated in part.
func jobExpressions(ids []string) (expressions []string) {
	if len(ids) == 1 {
		return ids
	}
	array, _, _ := strings.Cut(ids[0], "_")
	tasks := make([]int, len(ids))
	for i, id := range ids {
		_, tasks[i], _ = taskOf(id) // the caller has checked it
	}
	slices.Sort(tasks)
	var ranges []string
	for first, i := 0, 0; i < len(tasks); i++ {
		if i+1 < len(tasks) && tasks[i+1] == tasks[i]+1 {
			continue
		}
		if first == i {
			ranges = append(ranges, strconv.Itoa(tasks[i]))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", tasks[first], tasks[i]))
		}
		first = i + 1
	}
	for len(ranges) > 0 {
		count, size := 0, 0
		for count < len(ranges) && size+len(ranges[count]) <= maxListBytes {
			count, size = count+1, size+len(ranges[count])+1
		}
		expressions, ranges = append(expressions, array+"_["+strings.Join(ranges[:count], ",")+"]"), ranges[count:]
	}
	return expressions
}
