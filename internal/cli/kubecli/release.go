package kubecli

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/adapter/kube/release"
	"github.com/usher/usher/internal/admission/adapter/kueue"
)

func newReleaseCommand(kubeconfig *string) *cobra.Command {
	var (
		options   release.Options
		asJSON    bool
		onlyKueue bool
		watchdog  watchdogFlags
	)
	cmd := &cobra.Command{
		Use:   "release",
		Short: "Remove usher's gate from every pod and resume the Jobs that wait, leaving them all to Kubernetes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("namespace") { // an unset shell variable must not release the whole cluster
				if err := checkName("namespace", options.Namespace); err != nil {
					return err
				}
			}
			connection, _, err := connect(cmd, *kubeconfig)
			if err != nil {
				return err
			}
			var count kueue.Released
			isDue, err := watchdog.isDue(cmd, connection)
			if isDue {
				count, err = kueue.Release(cmd.Context(), connection, options, onlyKueue)
			}
			pods := count.Pods
			switch out := cmd.OutOrStdout(); {
			case err != nil && count == kueue.Released{}:
			case asJSON:
				return errors.Join(err, json.NewEncoder(out).Encode(released{pods, count.Workloads, options.DryRun}))
			case !isDue:
				fmt.Fprintln(out, "usher is running; nothing was released")
			case onlyKueue:
			case options.DryRun:
				fmt.Fprintln(out, "Pods and Jobs that would be released:", pods)
			default:
				fmt.Fprintln(out, "Pods and Jobs released:", pods)
			}
			if isDue && !asJSON && (count.Workloads > 0 || onlyKueue && err == nil) {
				printWorkloads(cmd.OutOrStdout(), count.Workloads, options.DryRun)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "release only the pods and Jobs of this `NAMESPACE`")
	flags.StringVar(&options.Webhook, "remove-webhook", "", "first delete the webhook configuration of this `NAME`, so that no new pod is gated")
	flags.BoolVar(&options.DryRun, "dry-run", false, "only count them")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	flags.BoolVar(&onlyKueue, "kueue", false, "release only Kueue's workloads, and look at no pod")
	watchdog.register(cmd)
	return cmd
}

type released struct {
	Pods      int  `json:"released"`
	Workloads int  `json:"released_workloads,omitempty"`
	DryRun    bool `json:"dry_run"`
}
