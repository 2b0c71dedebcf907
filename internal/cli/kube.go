package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/api"
)

const kubeProgram = "usher-kube"

// newKubeCommand becomes usher-kube, so that usher itself links no Kubernetes library.
func newKubeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:                "kube",
		Short:              "Admit the pods of a Kubernetes cluster, beside its own scheduler",
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return becomeKube(args) },
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		cmd.Printf("%s\n\n%v\n", cmd.Short, becomeKube([]string{"--help"}))
	})
	return cmd
}

// becomeKube returns only if it fails.
func becomeKube(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, place := range []string{filepath.Join(filepath.Dir(self), kubeProgram), kubeProgram} {
		if path, err := exec.LookPath(place); err == nil {
			return fmt.Errorf("cannot run %s: %w", path, syscall.Exec(path, append([]string{path}, args...), os.Environ())) //nolint:gosec // the user's own arguments
		}
	}
	return fmt.Errorf("%s is neither beside usher nor on the PATH; build it with: go build -o %s ./cmd/%[1]s", kubeProgram, filepath.Join(filepath.Dir(self), kubeProgram))
}

// KubeMain is Main for usher-kube, whose command stands as `usher kube`.
func KubeMain(kube *cobra.Command) int {
	root := newRoot()
	root.AddCommand(kube)
	root.SetArgs(append([]string{kube.Name()}, os.Args[1:]...))
	return execute(root)
}

// KubeServiceFlags are the flags that usher-kube shares with usher's own commands.
type KubeServiceFlags struct{ flags serviceFlags }

// Register adds them to a command.
func (k *KubeServiceFlags) Register(cmd *cobra.Command) {
	k.flags.registerService(cmd)
	k.flags.patience = "forever"
	cmd.Flag("patience").DefValue, cmd.Flag("patience").Usage = k.flags.patience, "take a pod out of the queue once it has waited for this `DURATION`"
	cmd.Flag("shadow").Usage = "change no pod, and record what the policy would have done"
	cmd.Flag("placement").Usage = "the policy's placement `RULE`, as in serve; where nodes have extended resources, the default is best-fit"
	cmd.MarkFlagsMutuallyExclusive("data", "database")
}

// Parse returns the service's configuration, which has no scenario yet, and the longest that a pod may wait.
func (k *KubeServiceFlags) Parse(cmd *cobra.Command) (config api.Config, patience cluster.Millis, err error) {
	f := &k.flags
	f.remember = cmp.Or(f.retention, "0") // a refused pod stays out of the queue for as long as the ledger keeps its row
	config, err = f.serviceConfig(cmd)
	if err := cmp.Or(err, checkNotEmpty(cmd, "patience", "config")); err != nil {
		return config, 0, err
	}
	if !cmd.Flags().Changed("listen") {
		config.Listen = ""
	}
	_, err = f.choose(cmd, &config.Service, nil)
	return config, f.study.Patience, err
}
