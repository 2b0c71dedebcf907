package cli

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/formats/fleetlist"
	"github.com/usher/usher/internal/admission/live/console"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/httpcall"
)

func newMoveCommand(o *operator) *cobra.Command {
	return o.command("move ID NODE...", "Record where a request runs now, whether or not it fits there", cobra.MinimumNArgs(2),
		func(args []string) error {
			call := httpcall.WithJSON(httpcall.To(http.MethodPatch, "requests", args[0]), map[string][]string{"nodes": args[1:]})
			return askAndShow(o, call, func(r view.Request) string { return console.Verdict(r, false) })
		})
}

func newQuoteCommand(o *operator) *cobra.Command {
	var f submitFlags
	cmd := o.command("quote", "Show the lowest price that is admitted now, and how many more would fit", cobra.NoArgs, func([]string) error {
		if err := f.completeOrder(o); err != nil {
			return err
		}
		return askAndShow(o, httpcall.WithJSON(httpcall.To(http.MethodPost, "quote"), f.order), console.Quote)
	})
	cmd.Example = "  usher quote --demand cpu=4,memory=16"
	f.registerOrder(cmd)
	return cmd
}

func newReloadCommand(o *operator) *cobra.Command {
	type reloaded struct {
		Cluster     bool `json:"cluster_changed"`
		Certificate bool `json:"certificate_changed"`
	}
	return o.command("reload", "Have a running service read its cluster file and certificate again", cobra.NoArgs, func([]string) error {
		call := httpcall.To(http.MethodPost, "reload")
		call.Hold = time.Minute // for a large ledger to be read
		return askAndShow(o, call, func(r reloaded) string {
			outcome := map[bool]string{true: "reloaded", false: "as it was"}
			if r.Certificate {
				return "The cluster file is " + outcome[r.Cluster] + ", and the certificate is reloaded.\n"
			}
			return "The cluster file is " + outcome[r.Cluster] + ".\n"
		})
	})
}

func newDeadNodeCommand(o *operator) *cobra.Command {
	cmd := o.command("dead NAME", "Declare a node dead, and show where its requests should go", cobra.ExactArgs(1), func(args []string) error {
		evacuation, err := ask[view.Evacuation](o, httpcall.To(http.MethodPut, "nodes", args[0], "dead"))
		if err != nil {
			return err
		}
		if err := show(o, evacuation, console.Evacuation); err != nil || len(evacuation.Stranded) == 0 {
			return err
		}
		return exitStatus(exitFailure)
	})
	cmd.Long = cmd.Short + `.

They are booked on their new nodes at once, and may use the headroom. It exits with 1 if some fit nowhere.
A repeat lists the same moves, and tries the rest again. usher nodes uncordon brings the node back.`
	return cmd
}

type reconcileFlags struct {
	file        traceFlags
	asOf        string
	maxReleased int
	dryRun      bool
}

func newReconcileCommand(o *operator) *cobra.Command {
	var f reconcileFlags
	cmd := o.command("reconcile FILE --as-of TIME", "Make a running service agree with a list of your VMs", cobra.ExactArgs(1),
		func(args []string) error { return f.run(o, args[0]) })
	cmd.Long = cmd.Short + `.

The file is a table with each VM's id and host and, for those that usher does not know, its type or size.
VMs that usher lacks are added, those that differ are moved or resized, and those not listed are released.
What was ordered, changed or ended after --as-of is left alone. All of it is done, or none.`
	cmd.Example = `  usher reconcile vms.csv --as-of "2030-01-31 09:30" --dry-run
  usher reconcile vms.csv --as-of "5m ago" --map id=Name,memory=RAM:Mi`
	flags := cmd.Flags()
	flags.StringVar(&f.asOf, "as-of", "", "the `TIME` at which the export began: a date, how long ago, or now")
	flags.BoolVar(&f.dryRun, "dry-run", false, "report the drift, and change nothing")
	flags.IntVar(&f.maxReleased, "max-released", 0, "release up to `N` requests that the list lacks (default: 5% of those that run)")
	flags.StringSliceVar(&f.file.mapping, "map", nil, "where each field is, as `FIELD=COLUMN[:UNIT]`: id=Name,node=Host,memory=RAM:Mi")
	flags.StringVar(&f.file.text.Encoding, "encoding", "", "the `NAME` of the file's encoding, such as windows-1252 (default UTF-8)")
	flags.StringVar(&f.file.text.Sheet, "sheet", "", "the `NAME` of the sheet to read, in a workbook that has several")
	flags.StringVar(&f.file.decimal, "decimal", "", "the decimal `MARK`, point or comma, where 1,234 is ambiguous")
	return cmd
}

func (f *reconcileFlags) run(o *operator, path string) (err error) {
	var list struct {
		AsOf        time.Time      `json:"as_of"`
		VMs         []fleetlist.VM `json:"vms"`
		MaxReleased *int           `json:"max_released,omitempty"`
	}
	switch {
	case f.asOf == "":
		return fault.Usage("--as-of is missing, and without it orders since the export would be released",
			`say when the export began, as in --as-of "2030-01-31 09:30" or --as-of "5m ago"`)
	case strings.EqualFold(f.asOf, "now"):
		list.AsOf = time.Now()
	default:
		if list.AsOf, err = pastFlag("as-of", f.asOf); err != nil {
			return err
		}
	}
	if list.VMs, err = f.read(o, path); err != nil {
		return err
	}
	if o.cmd.Flags().Changed("max-released") {
		list.MaxReleased = &f.maxReleased
	}
	call := httpcall.WithJSON(httpcall.To(http.MethodPut, "fleet"), list)
	call.Query = map[string]string{"dry_run": strconv.FormatBool(f.dryRun)}
	call.Hold = time.Duration(len(list.VMs)) * time.Millisecond // for a long list to be stored
	return askAndShow(o, call, console.Drift)
}

func (f *reconcileFlags) read(o *operator, path string) ([]fleetlist.VM, error) {
	options, err := f.file.options()
	if err != nil {
		return nil, err
	}
	nodes, err := o.allNodes(nil)
	if err != nil {
		return nil, err
	}
	if len(nodes) == 0 {
		return nil, fault.Usage("the service has no nodes", "add them first")
	}
	return await(o.cmd, func() ([]fleetlist.VM, error) {
		file, err := options.File.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		vms, notices, err := fleetlist.ReadVMs(file, fleetlist.Options{Map: options.Map, Decimal: options.Decimal, Cluster: console.ClusterOf(nodes)})
		o.notice(notices...)
		return vms, err
	})
}
