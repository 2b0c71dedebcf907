package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/live/console"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/httpcall"
	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/safefile"
)

// An operator holds what the commands that call usher serve have in common.
type operator struct {
	server  string
	timeout time.Duration
	json    bool

	cmd    *cobra.Command // the one that runs
	caller *httpcall.Caller
}

func operatorCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, build := range []func(*operator) *cobra.Command{
		newSubmitCommand, newReleaseCommand, newStatusCommand, newRequestsCommand,
		newMoveCommand, newQuoteCommand, newReconcileCommand, newReloadCommand,
		newNodesCommand, newPolicyCommand, newEventsCommand, newLedgerCommand,
	} {
		o := &operator{}
		cmd := build(o)
		flags := cmd.PersistentFlags()
		flags.StringVar(&o.server, "server", "", "the `URL` of usher serve (default: USHER_SERVER, or "+httpcall.DefaultServer+"); the token is USHER_TOKEN")
		durationFlag(flags, &o.timeout, "timeout", 15*time.Second, "how long to retry while the service is unavailable")
		flags.BoolVar(&o.json, "json", false, "print one JSON object instead of tables")
		commands = append(commands, cmd)
	}
	return commands
}

// command returns a command whose work may call the service.
func (o *operator) command(use, short string, args cobra.PositionalArgs, work func(args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) (err error) {
		if err := checkNotEmpty(cmd, "server"); err != nil {
			return err
		}
		if o.timeout <= 0 {
			return fault.Usage("--timeout is not above 0", "write one such as 30s")
		}
		o.cmd, o.server = cmd, cmp.Or(o.server, os.Getenv("USHER_SERVER"), httpcall.DefaultServer)
		if o.caller, err = httpcall.New(o.server, os.Getenv("USHER_TOKEN"), nil); err != nil {
			return fault.Usage(err.Error(), "check --server, USHER_SERVER and USHER_TOKEN")
		}
		var once sync.Once
		o.caller.Retrying = func(err error) {
			once.Do(func() { o.notice(fmt.Sprintf("%v (retrying for %v)", err, o.timeout)) })
		}
		return forOperator(work(args))
	}}
}

func (o *operator) notice(lines ...string) { o.cmd.PrintErr(console.Lines(lines...)) }

// within bounds a call by --timeout, and the time that it takes on purpose.
func (o *operator) within(call httpcall.Call) (context.Context, context.CancelFunc) {
	return context.WithTimeout(o.cmd.Context(), o.timeout+call.Hold)
}

func ask[T any](o *operator, call httpcall.Call) (T, error) {
	ctx, cancel := o.within(call)
	defer cancel()
	answer, err := httpcall.Do[T](ctx, o.caller, call)
	if errors.Is(err, syscall.ECONNREFUSED) && o.cmd.Context().Err() == nil {
		err = fmt.Errorf("no answer from %s: %w; start usher serve there, or name another with --server or USHER_SERVER", o.server, syscall.ECONNREFUSED)
	}
	return answer, err
}

func show[T any](o *operator, answer T, text func(T) string) error {
	if o.json {
		return printJSON(o.cmd.OutOrStdout(), answer)
	}
	_, err := io.WriteString(o.cmd.OutOrStdout(), text(answer))
	return err
}

func askAndShow[T any](o *operator, call httpcall.Call, text func(T) string) error {
	answer, err := ask[T](o, call)
	if err != nil {
		return err
	}
	return show(o, answer, text)
}

// download has fetch write to the file at path, which is put in place once it is whole, or else to standard output.
func (o *operator) download(path string, fetch func(io.Writer) error) error {
	if path == "" {
		return fetch(o.cmd.OutOrStdout())
	}
	file, err := safefile.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if file.IsStdout() {
		return fetch(o.cmd.OutOrStdout())
	}
	if err := fetch(file); err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	return say(o, map[string]string{"file": path}, "Wrote "+path)
}

// say shows an answer that one line covers.
func say[T any](o *operator, answer T, line string) error {
	return show(o, answer, func(T) string { return console.Lines(line) })
}

// forOperator strips control characters from the service's error, and makes it a usage error if the user can mend it.
func forOperator(err error) error {
	refusal, ok := errors.AsType[*httpcall.Error](err)
	if !ok || errors.Is(err, context.Canceled) {
		return err
	}
	message := page.Inert(err.Error())
	switch code := refusal.StatusCode; {
	case code == http.StatusUnauthorized:
		return fault.Usage("the token is missing or wrong", "set USHER_TOKEN to one that the service has")
	case code/100 == 4 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests:
		return fault.Usage(message, "")
	}
	return errors.New(message)
}

// pastFlag reads a flag that names a time gone by. It returns the zero time where that is left out.
func pastFlag(name, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := console.Past(text, time.Now())
	return at, inFlag(name, err)
}

func inFlag(name string, err error) error {
	if err != nil {
		return fmt.Errorf("--%s %w", name, err)
	}
	return nil
}

func queryTime(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339Nano)
}

// pairsFlag reads NAME=VALUE items. It returns nil for none.
func pairsFlag(name string, items []string) (pairs map[string]string, err error) {
	for _, item := range items {
		key, value, found := strings.Cut(item, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if _, repeated := pairs[key]; !found || key == "" || repeated {
			return nil, fault.Usage(fmt.Sprintf("--%s has %q, which is not NAME=VALUE or repeats a name", name, item), "write it as in a=2,b=0.5")
		}
		if pairs == nil {
			pairs = map[string]string{}
		}
		pairs[key] = value
	}
	return pairs, nil
}
