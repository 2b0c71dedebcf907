// Package kubecli is the command line of usher-kube. It is apart from cli, which must link no Kubernetes library.
package kubecli

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/usher/usher/internal/admission/adapter/kube"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/cli"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

type kubeFlags struct {
	service                               cli.KubeServiceFlags
	options                               kube.Options
	kubeconfig, config                    string
	bindTimeout, groupTimeout, autoscaler string
	outageTimeout                         string
	kueue                                 kueueFlags
}

// New returns the command `kube`.
func New() *cobra.Command {
	var f kubeFlags
	cmd := &cobra.Command{
		Use:   "kube",
		Short: "Admit the pods of a Kubernetes cluster, beside its own scheduler",
		Long: `Decide for each pod that has the scheduling gate usher/admission. Once the policy admits it,
usher removes the gate and kube-scheduler places it. Until then an Event on the pod says why it waits.
A pod that could preempt, or that an autoscaler could add a node for, is let through at once.
With the webhook, a Job stays suspended until there is room for all its pods.

To try it, use --shadow. That needs only the right to list and watch nodes, pods, jobs and namespaces.
It judges new pods in all namespaces but kube-*, or only in those labelled usher/admission=enabled once
any is. With no prices, add --objective slowdown, and compare each namespace's waits on the dashboard.

Where Kueue runs, give --kueue. usher then gates no pod, but orders Kueue's Workloads, keeps room for large
and brief ones, and writes on each that waits when it is likely to start.

The dashboard is at the address of --listen. It, the routes and the tokens are those of usher serve.`,
		Example: `  usher kube --shadow --objective slowdown
  usher kube --config prices.yaml --pin
  usher kube --kueue --webhook :9443
  usher kube release --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.PersistentFlags().StringVar(&f.kubeconfig, "kubeconfig", "", "reach the cluster by this `FILE` (default: as kubectl would, or from inside a pod)")
	flags := cmd.Flags()
	flags.StringVar(&f.config, "config", "", "read prices and terms from this YAML `FILE`")
	flags.BoolVar(&f.options.Pin, "pin", false, "choose the node too, for pods that a controller owns")
	flags.StringVar(&f.bindTimeout, "bind-timeout", "2m", "free the room of an admitted pod that is unbound after this `DURATION`, and take back a gang that has half started")
	flags.StringVar(&f.groupTimeout, "group-timeout", "1m", "decide the pods of an incomplete group one by one, once none has joined it for this `DURATION`")
	flags.StringVar(&f.outageTimeout, "outage-timeout", "2m", "let all pods and Jobs go once the ledger has been down for this `DURATION`")
	flags.StringVar(&f.autoscaler, "autoscaler", string(kube.DetectAutoscaler), "`WHETHER` something adds nodes for pending pods, which are then let through: detect, on or off")
	flags.StringVar(&f.options.Namespace, "namespace", "", "the `NAMESPACE` of usher's own Lease and Secret (default: the context's, or its pod's)")
	flags.StringVar(&f.options.Name, "name", "usher", "the `NAME` of usher's Lease, Secret, Service and webhook configuration")
	flags.StringVar(&f.options.Webhook, "webhook", "", "serve the webhook that gates pods and suspends Jobs on this `ADDRESS`, such as :9443")
	f.service.Register(cmd)
	f.kueue.register(cmd)
	cmd.AddCommand(newReleaseCommand(&f.kubeconfig))
	return cmd
}

func (f *kubeFlags) run(cmd *cobra.Command) (err error) {
	if err := f.kueue.prepare(cmd); err != nil {
		return err
	}
	o := f.options
	o.ChoosePlacement = !cmd.Flags().Changed("placement")
	if o.Server, o.Patience, err = f.service.Parse(cmd); err != nil {
		return err
	}
	if o.BindTimeout, err = parseTimeout("bind-timeout", f.bindTimeout); err != nil {
		return err
	}
	if o.GroupTimeout, err = parseTimeout("group-timeout", f.groupTimeout); err != nil {
		return err
	}
	if o.OutageTimeout, err = parseTimeout("outage-timeout", f.outageTimeout); err != nil {
		return err
	}
	o.Autoscaler = kube.Autoscaler(f.autoscaler)
	if !slices.Contains([]kube.Autoscaler{kube.DetectAutoscaler, kube.AutoscalerOn, kube.AutoscalerOff}, o.Autoscaler) {
		return fault.Usage("--autoscaler "+spelling.Quote(f.autoscaler)+" is not known", "write detect, on or off")
	}
	if o.Config, err = config.LoadKube(f.config); err != nil {
		return err
	}
	routeLogs(o.Server.Service.Logger)
	connection, namespace, err := connect(cmd, f.kubeconfig)
	o.Namespace = cmp.Or(o.Namespace, namespace)
	if err := cmp.Or(err, checkName("name", o.Name), checkName("namespace", o.Namespace)); err != nil {
		return err
	}
	o.Decider = f.kueue.decider(o)
	return kube.Run(cmd.Context(), connection, o)
}

func parseTimeout(flag, text string) (time.Duration, error) {
	timeout, err := units.Duration(text)
	if err != nil || timeout < cluster.Second || timeout > cluster.Day {
		return 0, fault.Usage("--"+flag+" "+spelling.Quote(text)+" is not a duration from 1s to 24h", "write it as 2m or 90s")
	}
	return time.Duration(timeout) * time.Millisecond, nil
}

// routeLogs gives the libraries' logs the format of usher's own.
func routeLogs(log *slog.Logger) {
	klog.SetLogger(logr.FromSlogHandler(log.Handler()))
	ctrllog.SetLogger(logr.FromSlogHandler(log.Handler()))
}

// connect returns how to reach the cluster, and the namespace that goes with that.
func connect(cmd *cobra.Command, kubeconfig string) (*rest.Config, string, error) {
	if kubeconfig == "" && cmd.Flags().Changed("kubeconfig") {
		return nil, "", fault.Usage("--kubeconfig is empty", "give it a value, or leave it out")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	loaded := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	connection, err := loaded.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", fault.Usage("no kubeconfig names a cluster, and this is not a pod", "give --kubeconfig FILE, or set KUBECONFIG")
	}
	if err != nil {
		return nil, "", fault.Usage("cannot use the kubeconfig: "+err.Error(), "give --kubeconfig a file that kubectl can use")
	}
	namespace, _, err := loaded.Namespace()
	return connection, namespace, err
}

func checkName(flag, name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fault.Usage(fmt.Sprintf("--%s %s is not a name that Kubernetes takes", flag, spelling.Quote(name)), "use up to 63 lower-case letters, digits and hyphens")
	}
	return nil
}
