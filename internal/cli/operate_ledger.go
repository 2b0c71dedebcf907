package cli

import (
	"cmp"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/httpcall"
)

// transferTime is as long as the service lets an import or an export take.
const transferTime = 30 * time.Minute

func newLedgerCommand(o *operator) *cobra.Command {
	cmd := o.command("ledger", "Export, import or back up the service's history", cobra.NoArgs, func([]string) error { return o.cmd.Help() })
	cmd.AddCommand(newLedgerExportCommand(o), newLedgerImportCommand(o), newLedgerBackupCommand(o))
	return cmd
}

// storeFlags name a ledger to read directly, whether or not a service runs on it.
type storeFlags struct {
	folder, database string
}

func (f *storeFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.folder, "data", "", "read the ledger in this `FOLDER`")
	cmd.Flags().StringVar(&f.database, "database", "", "read the ledger in the PostgreSQL at this `URL`")
	cmd.MarkFlagsMutuallyExclusive("data", "database")
}

func (f *storeFlags) given(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("data") || cmd.Flags().Changed("database")
}

// open finds the ledger as usher serve would.
func (f *storeFlags) open(cmd *cobra.Command) (*ledger.Store, error) {
	if err := checkNotEmpty(cmd, "data", "database"); err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("server") {
		return nil, fault.Usage("this reads the ledger itself, not through --server", "give --data or --database alone")
	}
	if database := cmp.Or(f.database, os.Getenv("USHER_DATABASE")); f.folder == "" && database != "" {
		return ledger.ReadPostgres(cmd.Context(), database)
	}
	return ledger.ReadFolder(cmd.Context(), cmp.Or(f.folder, defaultDataFolder))
}

type ledgerExportFlags struct {
	storeFlags
	out, since   string
	admittedOnly bool
}

func newLedgerExportCommand(o *operator) *cobra.Command {
	var f ledgerExportFlags
	cmd := o.command("export", "Write the history as a trace, for backtest and forecast", cobra.NoArgs, func([]string) error { return f.run(o) })
	cmd.Example = `  usher ledger export --since 30d --out history.csv
  usher ledger export --data usher-data | usher forecast -`
	f.register(cmd)
	cmd.Flags().StringVar(&f.out, "out", "", "write to this `FILE`, once the trace is whole (default: standard output)")
	cmd.Flags().StringVar(&f.since, "since", "", "leave out what arrived before this `TIME`: a date, or how long ago")
	cmd.Flags().BoolVar(&f.admittedOnly, "admitted-only", false, "leave out rejected requests, whose lifetimes are estimates")
	return cmd
}

func (f *ledgerExportFlags) run(o *operator) error {
	since, err := pastFlag("since", f.since)
	if err != nil {
		return err
	}
	return o.download(f.out, func(w io.Writer) error {
		if o.json && w == o.cmd.OutOrStdout() {
			return fault.Usage("--json prints one object and nothing else", "write the trace to a file with --out")
		}
		return f.export(o, since, w)
	})
}

func (f *ledgerExportFlags) export(o *operator, since time.Time, w io.Writer) error {
	if !f.given(o.cmd) {
		call := httpcall.To(http.MethodGet, "history")
		call.Query = map[string]string{"since": queryTime(since), "admitted_only": strconv.FormatBool(f.admittedOnly)}
		if _, err := o.awaitService(); err != nil {
			return err
		}
		call.Hold = transferTime
		ctx, cancel := o.within(call)
		defer cancel()
		return o.caller.Copy(ctx, call, w)
	}
	store, err := f.open(o.cmd)
	if err != nil {
		return err
	}
	defer store.Close()
	return history.Export(o.cmd.Context(), store, w, history.ExportOptions{Since: cluster.Millis(max(since.UnixMilli(), 0)), AdmittedOnly: f.admittedOnly})
}

// awaitService checks that the service answers. Otherwise a transfer would spend its long deadline on retries.
func (o *operator) awaitService() (view.Status, error) {
	return ask[view.Status](o, httpcall.To(http.MethodGet, "status"))
}

func newLedgerBackupCommand(o *operator) *cobra.Command {
	var f storeFlags
	cmd := o.command("backup FOLDER", "Copy the ledger to a new data folder, while the service runs", cobra.ExactArgs(1), func(args []string) error {
		store, err := f.open(o.cmd)
		if err != nil {
			return err
		}
		defer store.Close()
		if err := store.Backup(o.cmd.Context(), args[0]); err != nil {
			return err
		}
		return say(o, map[string]string{"folder": args[0]}, "Backed up. To restore: usher serve --data "+args[0])
	})
	cmd.Annotations = map[string]string{writesArgument: ""}
	cmd.Long = cmd.Short + ".\n\nWithout --data or --database it reads USHER_DATABASE, or else the folder " + defaultDataFolder + "."
	f.register(cmd)
	return cmd
}
