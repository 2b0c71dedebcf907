package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/learn/train"
)

// choicesOf returns the words that a flag takes, where they are few.
func choicesOf(flag *pflag.Flag) (words []string) {
	switch placeholder, _ := pflag.UnquoteUsage(flag); flag.Name + " " + placeholder {
	case "from FORMAT":
		return ingest.Formats()
	case "placement RULE":
		if flag.DefValue == "" {
			return []string{"fastest"} // a request's, not a policy's
		}
		return place.RuleNames()
	case "method METHOD":
		for _, method := range train.Methods {
			words = append(words, method.Name)
		}
	case "objective AIM":
		return []string{"revenue", "slowdown"}
	case "decimal MARK":
		return []string{"point", "comma"}
	case "date-order ORDER":
		return []string{"dmy", "mdy", "ymd"}
	}
	return words
}

// completeChoices has the shell complete those words, instead of the names of files.
func completeChoices(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if words := choicesOf(flag); words != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
		}
	})
	for _, child := range cmd.Commands() {
		completeChoices(child)
	}
}
