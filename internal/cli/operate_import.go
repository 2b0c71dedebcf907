package cli

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"maps"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/kubelist"
	"github.com/usher/usher/internal/httpcall"
	"github.com/usher/usher/internal/spelling"
)

func newLedgerImportCommand(o *operator) *cobra.Command {
	var flags traceFlags
	cmd := o.command("import TRACE", "Give learning a head start from a past trace, in any format", cobra.ExactArgs(1),
		func(args []string) error { return importTrace(o, &flags, args[0]) })
	cmd.Long = cmd.Short + `.

It is read as by convert with no --cluster, and occupies no node. A ledger takes one import, so check the trace first
with usher convert. Decisions wait while it is stored, so import before you go live.`
	cmd.Example = "  usher ledger import history.csv"
	flags.register(cmd)
	return cmd
}

func importTrace(o *operator, flags *traceFlags, path string) error {
	status, err := o.awaitService()
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	if err := interruptible(o.cmd.Context(), func() error {
		trace, summary, err := flags.readWithSummary(o.cmd, path, nil)
		if err != nil {
			return err
		}
		// The other formats list all that a job asked for. In a CSV a missing column may be one that was not mapped.
		if summary.Format != "csv" {
			addUnusedResources(trace, slices.Sorted(maps.Keys(status.Capacity)))
		}
		packer := gzip.NewWriter(&packed)
		return cmp.Or(ingest.Write(packer, trace, summary), packer.Close())
	}); err != nil {
		return err
	}
	call := httpcall.To(http.MethodPost, "history").WithBody("text/csv", packed.Bytes())
	call.Hold = transferTime
	imported, err := ask[struct {
		Requests int
		Notices  []string
	}](o, call)
	if err != nil {
		return err
	}
	o.notice(imported.Notices...)
	return show(o, map[string]int{"requests": imported.Requests}, saying[map[string]int]("Imported "+spelling.Counted(imported.Requests, "request")+"."))
}

// addUnusedResources gives each request none of the resources that the trace lacks. The service counts pods itself.
func addUnusedResources(trace *workload.Trace, resources []string) {
	unused := slices.DeleteFunc(resources, func(name string) bool { return name == kubelist.PodSlots || spelling.Index(trace.Resources, name) >= 0 })
	trace.Resources = slices.Concat(trace.Resources, unused)
	none := make(cluster.Vector, len(unused))
	for i := range trace.Rows {
		demand := &trace.Rows[i].Request.Demand
		*demand = append(slices.Clip(*demand), none...)
	}
}
