package commands

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
)

const historyFields = "JobID,Submit,Eligible,Start,End,Timelimit,AllocTRES,ReqTRES,NodeList,Partition,QOS,Account,User,Reservation,Constraints,JobName"

// History returns the runs that ended from one time until before another, or the last so many of them to be submitted.
func (c *Client) History(ctx context.Context, from, to cluster.Millis, most int) (jobs []Job, err error) {
	separator := newSeparator()
	date := func(at cluster.Millis) string { return time.UnixMilli(int64(at)).UTC().Format("2006-01-02T15:04:05") }
	args := []string{
		"sacct", "--local", "--allusers", "--allocations", "--duplicates", "--noheader", "--noconvert", "--parsable",
		"--delimiter=" + separator, "--starttime=" + date(from), "--endtime=" + date(to), "--format=" + historyFields,
	}
	err = c.run(ctx, call{args: args, timeout: historyTimeout}, func(output io.Reader) error {
		return readHistory(output, separator, func(j Job) {
			if j.End >= from && j.End < to {
				jobs = append(jobs[max(len(jobs)+1-most, 0):], j)
			}
		})
	})
	return jobs, err
}

// readHistory visits the runs that have ended.
func readHistory(output io.Reader, separator string, visit func(Job)) error {
	return eachRow(output, separator, strings.Count(historyFields, ",")+1, func(cells []string) error {
		id, submit, eligible, start, end, limit, allocated, requested := cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], cells[6], cells[7]
		nodeList, partition, qos, account, user, reservation, features, name := cells[8], cells[9], cells[10], cells[11], cells[12], cells[13], cells[14], cells[15]
		j := Job{
			ID: id, Phase: Ended, Submit: instant(submit), Eligible: instant(eligible), Start: instant(start), End: instant(end),
			Name: name, NodeList: nodeList,
			Ask: Ask{
				Account: account, User: user, QOS: qos, Partitions: partition, Features: given(features), Reservation: reservation,
				Limit: timeLimit(limit),
			},
		}
		if !IsJobID(id) || allocated == "" || j.Start == 0 || j.End < j.Start {
			return nil
		}
		if err := j.readTRES(allocated); err != nil {
			return fmt.Errorf("job %s: %w", id, err)
		}
		for item := range strings.SplitSeq(requested, ",") {
			model, _ := requestedGPUs(item)
			j.GPUModel = cmp.Or(j.GPUModel, model)
		}
		visit(j)
		return nil
	})
}
