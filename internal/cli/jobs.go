package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/job"
	"github.com/usher/usher/internal/seating/launch"
	"github.com/usher/usher/internal/seating/remote"
)

type jobsFlags struct {
	poolFlags
	reconnectFlag
	asJSON bool
}

func newJobsCommand() *cobra.Command {
	var f jobsFlags
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List, follow, fetch from and kill the jobs of usher run",
		Long: "Jobs lists the jobs that were started from this machine and still run, or whose output their host keeps:\n" +
			"those started with --detach, and those whose usher run lost its connection.",
		Example: "  id=$(usher run --detach --send-repo --fetch build -- make)\n  usher jobs\n  usher jobs follow $id\n  usher jobs fetch $id",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.list(cmd) },
	}
	f.poolFlags.add(cmd.PersistentFlags())
	f.reconnectFlag.add(cmd.PersistentFlags())
	jsonFlag(cmd, &f.asJSON)
	add := func(use, short string, args cobra.PositionalArgs, act func(*job.Visit, context.Context) error) {
		cmd.AddCommand(&cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, ids []string) error {
			return f.each(cmd, ids, act)
		}})
	}
	add("follow ID", "Print a job's output until it ends, and exit as it did", cobra.ExactArgs(1), func(v *job.Visit, ctx context.Context) error {
		exit, err := v.Follow(ctx, cmd.OutOrStdout(), cmd.ErrOrStderr())
		if err != nil && ctx.Err() == nil {
			v.Notice(err.Error())
		}
		return exitStatus(exit.Code)
	})
	add("fetch ID...", "Wait for jobs, and bring back the files that their --fetch named", cobra.MinimumNArgs(1), (*job.Visit).FetchFiles)
	add("kill ID...", "End jobs, and keep their output", cobra.MinimumNArgs(1), (*job.Visit).Kill)
	add("forget ID...", "Drop the kept output of jobs that have ended", cobra.MinimumNArgs(1), (*job.Visit).Forget)
	return cmd
}

func (f *jobsFlags) each(cmd *cobra.Command, ids []string, act func(*job.Visit, context.Context) error) error {
	var failures error
	for _, id := range ids {
		record, err := job.FindRecord(id)
		var v *job.Visit
		if err == nil {
			v, err = f.visit(cmd, record)
		}
		if err == nil {
			err = act(v, cmd.Context())
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// visit reaches a job's host as its usher run did, unless --ssh-config says otherwise.
func (f *jobsFlags) visit(cmd *cobra.Command, record job.Record) (*job.Visit, error) {
	pool, err := dispatcher.NewPool("", cmp.Or(f.sshConfig, record.SSHConfig), max(time.Second, f.hostTimeout))
	if err != nil {
		return nil, err
	}
	client, err := dispatcher.NewClient(pool, notice(cmd))
	return &job.Visit{Record: record, Client: client, Reconnect: f.patience(cmd, 0), Notice: notice(cmd)}, err
}

func (f *jobsFlags) list(cmd *cobra.Command) error {
	records, err := job.Records("")
	if err != nil {
		notice(cmd)(err.Error())
	}
	if f.hostsFile != "" {
		hosts, err := remote.ReadHosts(f.hostsFile)
		if err != nil {
			return err
		}
		records = slices.DeleteFunc(records, func(r job.Record) bool {
			return !slices.ContainsFunc(hosts, func(h remote.Host) bool { return h.Name == r.Host })
		})
	}
	summaries := make(jobsResult, len(records))
	var looks errgroup.Group
	looks.SetLimit(32)
	for i, record := range records {
		looks.Go(func() error {
			summary := job.Summary{Record: record, State: job.Unreachable}
			exists := true
			if v, err := f.visit(cmd, record); err == nil {
				summary, exists = v.Look(cmd.Context())
			} else {
				summary.Problem = err.Error()
			}
			if exists {
				summaries[i] = summary
			}
			return cmd.Context().Err()
		})
	}
	if err := looks.Wait(); err != nil {
		return err
	}
	summaries = slices.DeleteFunc(summaries, func(s job.Summary) bool { return s.State == "" })
	return printResult(cmd.OutOrStdout(), summaries, f.asJSON)
}

type jobsResult []job.Summary

type jobsJSON struct {
	Jobs []jobJSON `json:"jobs"`
}

type jobJSON struct {
	ID        string    `json:"id"`
	Host      string    `json:"host"`
	State     job.State `json:"state"`
	ExitCode  *int      `json:"exit_code,omitempty"`
	Problem   string    `json:"problem,omitempty"`
	Detached  bool      `json:"detached"`
	Started   time.Time `json:"started"`
	Directory string    `json:"directory"`
	Command   []string  `json:"command"`
}

func (jobs jobsResult) JSON() jobsJSON {
	result := jobsJSON{Jobs: make([]jobJSON, len(jobs))}
	for i, j := range jobs {
		result.Jobs[i] = jobJSON{j.Ticket.ID, j.Host, j.State, nil, j.Problem, j.IsDetached, j.StartedAt, j.Directory, j.Command}
		if j.State == job.Ended {
			result.Jobs[i].ExitCode = &j.Exit.Code
		}
	}
	return result
}

func (jobs jobsResult) Text() string {
	if len(jobs) == 0 {
		return "No job is running or kept.\n"
	}
	var text, problems strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tHost\tState\tStarted\tCommand")
	for _, j := range jobs {
		state := string(j.State)
		if j.State == job.Ended {
			state = fmt.Sprint("ended with ", j.Exit.Code)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.80s\n", j.Ticket.ID, j.Host, state, j.StartedAt.Local().Format("Jan 2 15:04"), page.Inert(launch.Line(j.Command)))
		if j.Problem != "" {
			fmt.Fprintf(&problems, "\n%s: %s", j.Ticket.ID, page.Inert(j.Problem))
		}
	}
	_ = table.Flush() // into memory
	if problems.Len() > 0 {
		text.WriteString(problems.String() + "\n")
	}
	return text.String()
}

// reconnectFlag says how long to try to get back to a job.
type reconnectFlag struct{ reconnect time.Duration }

func (f *reconnectFlag) add(flags *pflag.FlagSet) {
	durationFlag(flags, &f.reconnect, "reconnect", 0, "how long to try to reach a running job's host again (default 45s; for one job at a terminal, until Ctrl-C)")
}

// patience takes the number of tries that a batch gives each job, or 0 for a single job.
func (f *reconnectFlag) patience(cmd *cobra.Command, tries int) time.Duration {
	switch {
	case cmd.Flags().Changed("reconnect"):
		return min(f.reconnect, job.Forever)
	case tries > 1:
		return job.RetryReconnect
	case tries == 0 && job.IsInteractive():
		return job.Forever
	}
	return job.DefaultReconnect
}
