package kubecli

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/usher/usher/internal/admission/adapter/kube/release"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// watchdogFlags make `release` act only where usher has died.
type watchdogFlags struct{ silence, lease string }

func (f *watchdogFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.silence, "if-dead-for", "", "do nothing unless usher has not renewed its Lease for this `DURATION`")
	cmd.Flags().StringVar(&f.lease, "lease", "", "with --if-dead-for, the `NAMESPACE/NAME` of usher's Lease")
	cmd.MarkFlagsRequiredTogether("if-dead-for", "lease")
}

func (f *watchdogFlags) isDue(cmd *cobra.Command, connection *rest.Config) (bool, error) {
	if !cmd.Flags().Changed("if-dead-for") {
		return true, nil
	}
	namespace, name, found := strings.Cut(f.lease, "/")
	if !found {
		return false, fault.Usage("--lease "+spelling.Quote(f.lease)+" is not NAMESPACE/NAME", "write it as usher-system/usher")
	}
	silence, err := parseSpan("if-dead-for", f.silence, cluster.Day)
	if err := cmp.Or(err, checkName("lease", namespace), checkName("lease", name)); err != nil {
		return false, err
	}
	return release.IsDead(cmd.Context(), connection, namespace, name, time.Duration(silence)*time.Millisecond)
}
