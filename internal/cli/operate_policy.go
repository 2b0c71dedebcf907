package cli

import (
	"io"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/live/console"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/httpcall"
	"github.com/usher/usher/internal/spelling"
)

func newPolicyCommand(o *operator) *cobra.Command {
	plain := func(use, short string, call httpcall.Call) *cobra.Command {
		return o.command(use, short, cobra.NoArgs, func([]string) error { return askAndShow(o, call, console.Policies) })
	}
	cmd := plain("policy", "Show, pin, roll back or retrain a running service's policy", httpcall.To(http.MethodGet, "policy"))
	cmd.AddCommand(
		o.command("pin [VERSION]", "Make a version live and keep it so (default: the live one)", cobra.MaximumNArgs(1), func(args []string) error {
			version, err := policyVersion(o, args)
			if err != nil {
				return err
			}
			return askAndShow(o, httpcall.WithJSON(httpcall.To(http.MethodPut, "policy", "pin"), map[string]int64{"version": version}), console.Policies)
		}),
		plain("unpin", "Let retraining replace the live version again", httpcall.To(http.MethodDelete, "policy", "pin")),
		plain("rollback", "Go back to what was live before this version was trained, and pin it", httpcall.To(http.MethodPost, "policy", "rollback")),
		o.command("retrain", "Start retraining now", cobra.NoArgs, func([]string) error {
			if _, err := ask[struct{}](o, httpcall.To(http.MethodPost, "policy", "retrain")); err != nil {
				return err
			}
			return say(o, map[string]bool{"started": true}, "Retraining has started; usher status tells how it ends.")
		}),
		newPolicyGetCommand(o),
	)
	return cmd
}

func newPolicyGetCommand(o *operator) *cobra.Command {
	var out string
	cmd := o.command("get [VERSION]", "Write a version as a policy file, for explain and backtest (default: the live one)", cobra.MaximumNArgs(1), func(args []string) error {
		version, err := policyVersion(o, args)
		if err != nil {
			return err
		}
		call := httpcall.To(http.MethodGet, "policy", "versions", strconv.FormatInt(version, 10))
		ctx, cancel := o.within(call)
		defer cancel()
		return o.download(out, func(w io.Writer) error { return o.caller.Copy(ctx, call, w) })
	})
	cmd.Flags().StringVar(&out, "out", "", "write to this `FILE` (default: standard output)")
	return cmd
}

func policyVersion(o *operator, args []string) (int64, error) {
	if len(args) == 0 {
		status, err := ask[view.Status](o, httpcall.To(http.MethodGet, "status"))
		return status.PolicyVersion, err
	}
	version, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return 0, fault.Usage(spelling.Quote(args[0])+" is not a version's number", "usher policy lists them")
	}
	return version, nil
}
