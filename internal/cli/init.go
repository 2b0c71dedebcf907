package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/config"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/safefile"
)

func newInitCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "init [FILE]",
		Short:   "Write a commented scenario to start from",
		Long:    "Init writes a commented scenario to FILE: usher.yaml by default, or standard output for -.",
		Example: "  usher init && usher simulate usher.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := "usher.yaml"
			if len(args) > 0 {
				path = args[0]
			}
			return writeTemplate(cmd, path, force)
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return cmd
}

func writeTemplate(cmd *cobra.Command, path string, force bool) error {
	if path == "-" {
		_, err := cmd.OutOrStdout().Write(config.Template())
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !force {
		return fault.At(path, 0, "already exists", "name another file, or pass --force to replace it")
	}
	file, err := safefile.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(config.Template()); err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s. Edit it, then run: usher simulate %s\n", path, path)
	return err
}
