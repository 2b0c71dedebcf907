package cli

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// findPolicyFile is readPolicyFile for a name that may have been meant as another kind of policy.
func findPolicyFile(cmd *cobra.Command, name string) (*policyfile.File, error) {
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) && name != "-" {
		fix := "use " + policyChoices()
		if slices.Contains(train.Names(), name) {
			fix = "write one first: usher train SCENARIO --method " + name + " --out FILE"
		}
		return nil, fault.Usage("there is no policy "+spelling.Quote(name), fix)
	}
	return readPolicyFile(cmd, name)
}

// onePolicyFile checks the arguments of a command that takes a policy file alone.
func onePolicyFile(trainFlags string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || !isFile(args[0]) {
			return fault.Usage(cmd.Name()+" takes one policy file", "write one with: usher train SCENARIO "+trainFlags)
		}
		return nil
	}
}

func readPolicyFile(cmd *cobra.Command, path string) (*policyfile.File, error) {
	var file *policyfile.File
	err := interruptible(cmd.Context(), func() (err error) {
		file, err = policyfile.Load(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}
