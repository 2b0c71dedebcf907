package kubecli

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/adapter/kube/release"
)

func newReleaseCommand(kubeconfig *string) *cobra.Command {
	var (
		options release.Options
		asJSON  bool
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
			pods, err := release.All(cmd.Context(), connection, options)
			switch out := cmd.OutOrStdout(); {
			case err != nil && pods == 0:
			case asJSON:
				return errors.Join(err, json.NewEncoder(out).Encode(released{pods, options.DryRun}))
			case options.DryRun:
				fmt.Fprintln(out, "Pods and Jobs that would be released:", pods)
			default:
				fmt.Fprintln(out, "Pods and Jobs released:", pods)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "release only the pods and Jobs of this `NAMESPACE`")
	flags.StringVar(&options.Webhook, "remove-webhook", "", "first delete the webhook configuration of this `NAME`, so that no new pod is gated")
	flags.BoolVar(&options.DryRun, "dry-run", false, "only count them")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

type released struct {
	Pods   int  `json:"released"`
	DryRun bool `json:"dry_run"`
}
