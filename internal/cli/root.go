// Package cli is usher's command line: flags in, tables out, and no logic of its own.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/fault"
)

// The exit codes.
const (
	exitSuccess  = 0
	exitFailure  = 1
	exitBadInput = 2
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "usher",
		Short:         "Make a full cluster earn more and finish sooner, by learning whom to admit and where to seat them",
		Example:       "  usher backtest example",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	root.AddCommand(newAgentCommand())
	root.AddCommand(newBacktestCommand())
	root.AddCommand(newCompareCommand())
	root.AddCommand(newConvertCommand())
	root.AddCommand(newExperimentCommand())
	root.AddCommand(newExplainCommand())
	root.AddCommand(newExportCommand())
	root.AddCommand(newForecastCommand())
	root.AddCommand(newHostsCommand())
	root.AddCommand(newInitCommand())
	root.AddCommand(newKubeCommand())
	root.AddCommand(newPlanCommand())
	root.AddCommand(newRunCommand())
	root.AddCommand(newLoadCommand())
	root.AddCommand(newServeCommand())
	root.AddCommand(newSimulateCommand())
	root.AddCommand(newTrainCommand())
	root.AddCommand(operatorCommands()...)
	return root
}

// Main runs the program's arguments and returns its exit code.
func Main() int { return execute(newRootCommand()) }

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
		fmt.Fprintf(os.Stderr, "usher: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitBadInput
	}
	fmt.Fprintln(os.Stderr, "usher:", err)
	if fault.IsInput(err) {
		return exitBadInput
	}
	return exitFailure
}

// noteStart sets started once a command's own work begins.
// Cobra's errors have no type, but all of them come before that.
func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		noteStart(child, started)
	}
}

// jsonFlag adds --json to a command.
func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print one JSON object instead of tables")
}

// printJSON writes the one object that --json promises.
func printJSON[T any](w io.Writer, result T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// A printable result has a form for the terminal and one for scripts.
type printable[T any] interface {
	Text() string
	JSON() T
}

func printResult[T any](w io.Writer, result printable[T], asJSON bool) error {
	if asJSON {
		return printJSON(w, result.JSON())
	}
	_, err := fmt.Fprint(w, result.Text())
	return err
}

// interruptible waits for work that cannot watch ctx, such as reading a pipe, or for Ctrl-C.
// The work is then abandoned, so it must leave nothing behind.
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
