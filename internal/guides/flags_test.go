package guides

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/internal/cli"
)

var (
	// A command line ends where the shell or the prose goes on.
	commandLine = regexp.MustCompile("(?m)(?:^|[`|$] ?|&& )\\s*usher ([a-z][^`|&#;\\n]*)")
	longFlag    = regexp.MustCompile(`^--([a-z][a-z-]*)`)
	placeholder = regexp.MustCompile(`^[^a-z]*$`)
)

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

// unknownFlags lists those that the text's command lines give to a command that lacks them.
func unknownFlags(usher *cobra.Command, text string) (unknown []string) {
	for _, m := range commandLine.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
		own, _, _ := strings.Cut(m[1], " -- ")
		words := strings.Fields(own)
		cmd, _, err := usher.Find(words)
		if err != nil || cmd.DisableFlagParsing {
			continue // prose, or usher-kube's
		}
		for _, word := range words {
			if name := longFlag.FindStringSubmatch(word); name != nil && name[1] != "help" && cmd.Flag(name[1]) == nil {
				unknown = append(unknown, cmd.CommandPath()+" "+name[0])
			}
		}
	}
	return unknown
}

func TestTheManualAndTheHelpCiteOnlyFlagsThatExist(t *testing.T) {
	usher := cli.New()
	if got := unknownFlags(usher, "Try `usher hosts setup --hosts h --jsno`, or\nusher run -- ls --all"); len(got) != 1 {
		t.Fatalf("found %q, want only --jsno", got)
	}
	for _, path := range pagePaths() {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, flag := range unknownFlags(usher, string(text)) {
			t.Errorf("%s cites %s", path, flag)
		}
	}
	eachCommand(usher, func(cmd *cobra.Command) {
		for _, flag := range unknownFlags(usher, cmd.Example) {
			t.Errorf("the help of %s cites %s", cmd.CommandPath(), flag)
		}
	})
}

func TestEachFlagNamesItsValueInCapitals(t *testing.T) {
	eachCommand(cli.New(), func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if name, _ := pflag.UnquoteUsage(flag); !cmd.Hidden && !flag.Hidden && !placeholder.MatchString(name) {
				t.Errorf("%s --%s shows its value as %q; put a name between backquotes in its usage", cmd.CommandPath(), flag.Name, name)
			}
		})
	})
}
