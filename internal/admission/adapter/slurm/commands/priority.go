package commands

import (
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

// SetSiteFactors sends the updates through one scontrol. A job that has ended meanwhile is no error.
func (c *Client) SetSiteFactors(ctx context.Context, updates []Update) error {
	var script strings.Builder
	for _, u := range updates {
		if len(u.IDs) == 0 || slices.ContainsFunc(u.IDs, func(id string) bool { return !IsJobID(id) }) {
			return fmt.Errorf("%.60q are not the ids of jobs", u.IDs)
		}
		for _, expression := range jobExpressions(u.IDs) {
			fmt.Fprintf(&script, "update JobId=%s SiteFactor=%d\n", expression, u.Factor)
		}
	}
	err := c.run(ctx, call{args: []string{"scontrol"}, stdin: script.String()}, func(io.Reader) error { return nil })
	failure, failed := errors.AsType[*Failure](err)
	if !failed || failure.Stderr == "" {
		return err
	}
	err = nil
	for line := range strings.Lines(strings.TrimSpace(failure.Stderr)) {
		switch {
		case strings.Contains(line, "Invalid job id"), strings.Contains(line, "already finished"), strings.Contains(line, "already completing"):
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

// maxListBytes keeps a line of scontrol's input under 4 KiB.
const maxListBytes = 4000

// jobExpressions names tasks as in 12_[1-3,7]. The array's own id would also reach those that are held, or that have an
// admin's factor. It takes several only where the list is too long for a line, since Slurm splits up a record that is updated in part.
func jobExpressions(ids []string) (expressions []string) {
	if len(ids) == 1 {
		return ids
	}
	array, _, _ := strings.Cut(ids[0], "_")
	tasks := make([]int, len(ids))
	for i, id := range ids {
		tasks[i], _ = strconv.Atoi(strings.TrimPrefix(id, array+"_")) // the caller has checked it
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
