package kubecli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/adapter/kube"
	"github.com/usher/usher/internal/admission/adapter/kueue"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

type kueueFlags struct {
	on          bool
	maxHoldText string
	maxHold     cluster.Millis
}

func (f *kueueFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.on, "kueue", false, "work inside Kueue, in place of the pod gate; the objective is then slowdown unless told")
	cmd.Flags().StringVar(&f.maxHoldText, "max-hold", "24h", "with --kueue, hold a workload that fits for this `DURATION` at most")
}

// prepare comes before the service's flags are read.
func (f *kueueFlags) prepare(cmd *cobra.Command) (err error) {
	flags := cmd.Flags()
	if !f.on {
		if flags.Changed("max-hold") {
			return fault.Usage("--max-hold is for Kueue's workloads", "add --kueue, or leave it out")
		}
		return nil
	}
	for _, name := range []string{"pin", "bind-timeout", "group-timeout", "outage-timeout", "autoscaler", "patience", "placement"} {
		if flags.Changed(name) {
			return fault.Usage("--"+name+" is for the pod gate, which --kueue replaces", "leave it out")
		}
	}
	f.maxHold, err = parseSpan("max-hold", f.maxHoldText, 30*cluster.Day)
	if err != nil || flags.Changed("objective") || flags.Changed("policy") {
		return err
	}
	return flags.Set("objective", "slowdown")
}

func (f *kueueFlags) decider(options kube.Options) kube.Decider {
	if !f.on {
		return nil
	}
	return kueue.New(options, f.maxHold)
}

func parseSpan(flag, text string, longest cluster.Millis) (cluster.Millis, error) {
	span, err := units.Duration(text)
	if err != nil || span < cluster.Second || span > longest {
		cause := fmt.Sprintf("--%s %s is not a duration from 1s to %.0fh", flag, spelling.Quote(text), longest.Hours())
		return 0, fault.Usage(cause, "write it as 2m or 6h")
	}
	return span, nil
}

func printWorkloads(out io.Writer, count int, dryRun bool) {
	if dryRun {
		fmt.Fprintln(out, "Kueue's workloads that would be released:", count)
	} else {
		fmt.Fprintln(out, "Kueue's workloads released:", count)
	}
}
