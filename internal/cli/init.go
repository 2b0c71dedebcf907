package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/safefile"
	"github.com/usher/usher/internal/textfile"
)

type initFlags struct {
	scontrol string
	force    bool
}

const defaultClusterFile = "usher.yaml"

func newInitCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a cluster file to start from",
		Long: `Init writes a commented cluster, with a model of its demand, to FILE: usher.yaml by default,
or standard output for -. With --scontrol it writes a Slurm cluster's own nodes instead.`,
		Example: `  usher init && usher simulate usher.yaml
  scontrol show nodes | usher init cluster.yaml --scontrol -`,
		Args: cobra.MaximumNArgs(1), Annotations: map[string]string{writesArgument: defaultClusterFile},
		RunE: func(cmd *cobra.Command, args []string) error {
			path := defaultClusterFile
			if len(args) > 0 {
				path = args[0]
			}
			return f.run(cmd, path)
		},
	}
	cmd.Flags().StringVar(&f.scontrol, "scontrol", "", "take the nodes from this `FILE`, the output of scontrol show nodes")
	cmd.Flags().BoolVar(&f.force, "force", false, "replace the file if it exists")
	return cmd
}

func (f *initFlags) run(cmd *cobra.Command, path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && path != "-" && !f.force {
		return fault.At(path, 0, "already exists", "name another file, or pass --force to replace it")
	}
	file, err := safefile.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	contents := config.Template()
	next := "Edit it, then run: usher backtest HISTORY --cluster " + path + "\nWith no history: usher simulate " + path
	if f.scontrol != "" {
		next = "Check it, then run: usher backtest SACCT_OUTPUT --cluster " + path + " --patience forever --objective slowdown"
		if err := interruptible(cmd.Context(), func() (err error) {
			contents, err = convertSlurmNodes(cmd, f.scontrol)
			return err
		}); err != nil {
			return err
		}
	}
	if _, err := file.Write(contents); err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	if !file.IsStdout() {
		cmd.PrintErrf("Wrote %s. %s\n", path, next)
	}
	return nil
}

func convertSlurmNodes(cmd *cobra.Command, path string) ([]byte, error) {
	listing, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	yaml, notices, err := scontrol.Convert(listing.Name, listing)
	printNotices(cmd, notices)
	return yaml, err
}
