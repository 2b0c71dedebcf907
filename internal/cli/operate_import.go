package cli

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/live/console"
	"github.com/usher/usher/internal/httpcall"
	"github.com/usher/usher/internal/spelling"
)

func newLedgerImportCommand(o *operator) *cobra.Command {
	var flags traceFlags
	cmd := o.command("import TRACE", "Import a past trace, in any format, so that the service can learn from it", cobra.ExactArgs(1),
		func(args []string) error { return importTrace(o, &flags, args[0]) })
	cmd.Long = cmd.Short + `.

It is read for the service's cluster, and occupies no node. A ledger takes one import, so check the trace first
with usher convert --cluster. Decisions wait while it is stored, so import before you go live.`
	cmd.Example = "  usher ledger import history.csv"
	flags.register(cmd)
	return cmd
}

func importTrace(o *operator, flags *traceFlags, path string) error {
	nodes, err := o.allNodes(nil)
	if err != nil {
		return err
	}
	flags.nodes = console.ClusterOf(nodes)
	var packed bytes.Buffer
	if err := interruptible(o.cmd.Context(), func() error {
		trace, summary, err := flags.read(o.cmd, path, nil)
		if err != nil {
			return err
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
	return say(o, map[string]int{"requests": imported.Requests}, "Imported "+spelling.Counted(imported.Requests, "request")+".")
}
