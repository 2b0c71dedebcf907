// Package cli is usher's command line: flags in, tables out, and no logic of its own.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/version"
)

// The exit codes.
const (
	exitSuccess  = 0
	exitFailure  = 1
	exitBadInput = 2
)

// New returns usher's tree of commands.
func New() *cobra.Command {
	root := newRoot()
	root.Short = "Learned admission control, queue ordering and job placement for a full cluster"
	root.Example = `  usher backtest example
  usher serve --demo
  usher run --hosts hosts.txt -- make test`
	build := version.Current()
	root.Version = build.Version
	root.SetVersionTemplate(build.Text())
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Replay your history", newBacktestCommand(), newInitCommand(), newConvertCommand(), newForecastCommand(), newPlanCommand())
	group("Learn on a model of the demand", newSimulateCommand(), newTrainCommand(), newCompareCommand(), newExplainCommand(), newExportCommand())
	group("Admit live", newServeCommand(), newKubeCommand(), newSlurmCommand())
	group("Operate a running service", operatorCommands()...)
	group("Run jobs on your machines", newRunCommand(), newJobsCommand(), newHostsCommand(), newAgentCommand(), newExperimentCommand(), newLoadCommand())
	root.AddCommand(newVersionCommand())
	completeChoices(root)
	return root
}

// The help lists the commands in the order of use. This is set once, since commands may be built side by side.
func init() { cobra.EnableCommandSorting = false }

func newRoot() *cobra.Command {
	root := &cobra.Command{Use: "usher", SilenceErrors: true, SilenceUsage: true}
	root.SetFlagErrorFunc(explainFlagError)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 120 "))
	return root
}

// Main runs the program's arguments and returns its exit code.
func Main() int { return execute(New()) }

func execute(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once

	started := false
	noteStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return exitSuccess
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "usher: interrupted")
		return exitFailure
	case !started:
		fmt.Fprintf(os.Stderr, "usher: %s\nUsage: %s\nRun '%s --help' for more.\n", page.InertLines(err.Error()), cmd.UseLine(), cmd.CommandPath())
		return exitBadInput
	}
	fmt.Fprintln(os.Stderr, "usher:", page.InertLines(err.Error()))
	if fault.IsInput(err) {
		return exitBadInput
	}
	return exitFailure
}

// explainFlagError puts strconv's complaint about a flag's number in a user's words.
func explainFlagError(_ *cobra.Command, err error) error {
	invalid, isValue := errors.AsType[*pflag.InvalidValueError](err)
	number, isNumber := errors.AsType[*strconv.NumError](err)
	if !isValue || !isNumber || number.Func == "ParseBool" {
		return err
	}
	fix := "write a whole number, such as 12"
	if number.Func == "ParseFloat" {
		fix = "write a plain number, with a point for decimals, such as 0.9"
	}
	return fault.Usage(fmt.Sprintf("--%s cannot be %q", invalid.GetFlag().Name, invalid.GetValue()), fix)
}

// noteStart sets started once a command's own work begins, and first checks its outputs.
// Cobra's errors have no type, but all of them come before that.
func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			if err := filesOf(cmd, args).Check(); err != nil {
				return err
			}
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		noteStart(child, started)
	}
}

// await waits for work that cannot watch a context, such as reading a pipe, or for Ctrl-C.
// The work is then abandoned, so it must leave nothing behind.
func await[T any](cmd *cobra.Command, work func() (T, error)) (T, error) {
	var result, none T
	err := interruptible(cmd.Context(), func() (err error) {
		result, err = work()
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

// interruptible is await for work that has no result.
func interruptible(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
