package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/each"
	"github.com/usher/usher/internal/seating/job"
	"github.com/usher/usher/internal/seating/remote"
)

// An exitStatus is an error that is only an exit code, such as a job's own.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

type runFlags struct {
	poolFlags
	reconnectFlag
	detach, noTerminal bool
	env                []string
	workdir            string
	workspaceLimit     string
	sendRepo, fresh    bool
	batchFlags
	hosts, needs []string
	timeout      string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command on the host that will finish it first",
		Long: "Run runs a command on whichever host will finish it first, in the same working directory, with its\n" +
			"streams, signals and exit code passed through. No shell reads the arguments.\n" +
			"With no hosts file, it runs the command here.\n\n" +
			"Where the hosts do not share your disk, take the files along with --send-repo or --send,\n" +
			"or name their own checkout with --workdir.",
		Example: "  usher run --hosts hosts.txt -- make test\n" +
			"  usher run --send-repo --fetch report.xml -- make test\n" +
			"  usher run --send src --fetch build/app -- make -C src\n" +
			"  ls *.wav | usher run --each -- flac {}\n" +
			"  usher run --each -- flac {} -o {.}.flac ::: *.wav",
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // flags after the command are the command's
	f.poolFlags.add(flags)
	f.reconnectFlag.add(flags)
	flags.BoolVar(&f.detach, "detach", false, "start the job, print its ID for usher jobs, and return")
	flags.BoolVar(&f.noTerminal, "no-terminal", false, "give the job pipes even where usher has a terminal")
	flags.StringArrayVar(&f.env, "env", nil, "pass on the variables that match `NAME`, as in 'CF*', or set NAME=VALUE (repeatable)")
	flags.StringVar(&f.workdir, "workdir", "", "run in this `FOLDER` of the host; a relative one is under your home there")
	flags.BoolVar(&f.sendRepo, "send-repo", false, "run in a copy of this git checkout as it is now, which the host keeps with its build output")
	flags.BoolVar(&f.fresh, "fresh", false, "with --send-repo, build from nothing in a copy that is then removed")
	flags.StringVar(&f.workspaceLimit, "workspace-limit", "20Gi", "with --send-repo, the `SIZE` that the host's kept copies may take in all")
	flags.StringArrayVar(&f.batch.Send, "send", nil, "run in a scratch directory that holds a copy of `PATH` (repeatable)")
	flags.StringArrayVar(&f.batch.Fetch, "fetch", nil, "run in a scratch directory, and bring `PATH` back from it (repeatable)")
	flags.BoolVar(&f.batch.Explain, "explain", false, "say why the host won, on standard error")
	flags.StringSliceVar(&f.hosts, "host", nil, "run only on `NAME`, of the hosts file (repeatable)")
	flags.StringArrayVar(&f.needs, "need", nil, "run only on a host with `WHAT`: memory=8Gi, gpu, gpu=2, system=linux/arm64, or a label (repeatable)")
	flags.StringVar(&f.timeout, "timeout", "", "end a job after this `DURATION` or, with --each, a share of the median such as 200%")
	f.batchFlags.add(flags)
	return cmd
}

func (f *runFlags) check(cmd *cobra.Command, command []string) error {
	if len(command) == 0 {
		return fault.Usage("there is no command to run", "put one after --, as in: usher run -- make test")
	}
	if err := f.batchFlags.check(cmd); err != nil {
		return err
	}
	if !f.sendRepo && (f.fresh || cmd.Flags().Changed("workspace-limit")) {
		return fault.Usage("only --send-repo keeps a workspace", "add it, or leave out --fresh and --workspace-limit")
	}
	if f.isEach && f.detach {
		return fault.Usage("a batch cannot be detached", "run it with --joblog, and go on with --resume if it is cut short")
	}
	if f.workdir != "" && (f.sendRepo || len(f.batch.Send)+len(f.batch.Fetch) > 0) {
		return fault.Usage("a job that sends or fetches files runs in a scratch directory", "leave out --workdir")
	}
	if f.hostsFile == "-" && slices.ContainsFunc(f.batch.Sources, func(s each.Source) bool { return s.File == "-" }) {
		return fault.Usage("--each reads its items from standard input", "give --hosts a file")
	}
	return nil
}

func (f *runFlags) run(cmd *cobra.Command, command []string) (err error) {
	if f.isEach {
		if command, f.batch.Sources, err = each.SplitSources(command); err != nil {
			return err
		}
	} else if each.LooksLikeBatch(command) {
		notice(cmd)("this is one job, with ::: as an argument; add --each to run one for each item")
	}
	if err := f.check(cmd, command); err != nil {
		return err
	}
	pool, err := f.pool(cmd)
	if err != nil {
		return err
	}
	j, err := f.job(cmd, command)
	if err != nil {
		return err
	}
	if f.hostsFile == "" && len(f.hosts) > 0 {
		if pool.Hosts, err = remote.ParseHosts("--host", strings.NewReader(strings.Join(f.hosts, "\n"))); err != nil {
			return err
		}
		f.hostsFile, f.hosts = "--host", nil
	}
	if err := pool.Narrow(f.hosts, j.Requirements.Labels); err != nil {
		return err
	}
	if f.isEach {
		j.Reconnect = f.patience(cmd, f.batch.Tries)
		return f.runEach(cmd, pool, j)
	}
	if err := j.SetFiles(f.batch.Send, f.batch.Fetch); err != nil {
		return err
	}
	if f.hostsFile != "" || j.UsesScratch() || j.Workdir != "" || j.Detach || j.Timeout != nil || len(f.needs) > 0 {
		return f.runOne(cmd, pool, j)
	}
	if f.batch.Explain {
		notice(cmd)("there is no hosts file, so the job runs here")
	}
	failure := j.Become()
	notice(cmd)(failure.Error())
	return exitStatus(failure.Code())
}

func (f *runFlags) job(cmd *cobra.Command, command []string) (*job.Job, error) {
	j, err := job.New(command)
	if err != nil {
		return nil, err
	}
	unset, err := j.PassVariables(f.env)
	if err != nil {
		return nil, err
	}
	for _, name := range unset {
		notice(cmd)(fmt.Sprintf("--env %q passes nothing, since no such variable is exported here", name))
	}
	if j.Timeout, err = f.parseTimeout(f.timeout); err != nil {
		return nil, err
	}
	if j.Requirements, err = dispatcher.ParseRequirements(f.needs); err != nil {
		return nil, err
	}
	j.Notice, j.Detach, j.Reconnect = notice(cmd), f.detach, f.patience(cmd, 0)
	if !f.isEach && !f.detach && !f.noTerminal {
		j.UseTerminal()
	}
	if j.Workdir = f.workdir; strings.HasPrefix(f.workdir+"/", "~/") { // quoted, so as to mean the host's home
		j.Workdir = "." + f.workdir[1:]
	}
	if !f.fresh {
		if j.WorkspaceBytes, err = dispatcher.ParseBytes(f.workspaceLimit); err != nil {
			return nil, fmt.Errorf("--workspace-limit: %w", err)
		}
	}
	if f.sendRepo {
		err = j.SendRepository()
	}
	return j, err
}

func (f *runFlags) runOne(cmd *cobra.Command, pool dispatcher.Pool, j *job.Job) error {
	client, err := dispatcher.NewClient(pool, notice(cmd))
	if err != nil {
		return err
	}
	ctx, signals := catchSignals(cmd)
	seat, err := client.Seat(ctx, j.Needs(dispatcher.Need{Command: balance.CommandKey(j.Command)}))
	if ending := signals.Ending(); ending != 0 {
		return dieOf(ending)
	}
	if err != nil {
		return err
	}
	if f.batch.Explain {
		notice(cmd)(seat.Why)
	}
	forwarded, stop := signals.Listen()
	defer stop()
	exit, err := j.Run(ctx, client, seat, forwarded)
	if err != nil {
		notice(cmd)(err.Error())
	}
	if exit.IsTyped || exit.Signal != 0 && exit.Signal == signals.Ending() {
		job.DieOf(exit.Signal, exit.IsTyped)
	}
	return exitStatus(exit.Code)
}

// catchSignals takes over from Main, which may have caught one already.
func catchSignals(cmd *cobra.Command) (context.Context, *job.Signals) {
	early := cmd.Context()
	ctx, signals := job.CatchSignals(early)
	if early.Err() != nil {
		return early, signals
	}
	return ctx, signals
}

func dieOf(signal syscall.Signal) error {
	job.DieOf(signal, false)
	return exitStatus(job.KilledBy(signal).Code)
}

func notice(cmd *cobra.Command) func(string) {
	return func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), "usher:", text) }
}
