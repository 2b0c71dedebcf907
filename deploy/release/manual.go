package main

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/usher/usher/internal/cli"
	"github.com/usher/usher/internal/cli/kubecli"
)

// commands is the whole tree as a user sees it, with usher-kube's in the place of the command that starts it.
func commands() *cobra.Command {
	root, kube := cli.New(), kubecli.New()
	for _, cmd := range root.Commands() {
		if cmd.Name() == kube.Name() {
			root.RemoveCommand(cmd)
		}
	}
	root.AddCommand(kube)
	root.DisableAutoGenTag = true
	return root
}

// addManual adds a man page for each command.
func (r release) addManual(f files) error {
	folder, err := os.MkdirTemp("", "usher-man")
	if err != nil {
		return err
	}
	header := doc.GenManHeader{Date: &r.date, Source: "usher " + r.version, Manual: "usher manual"}
	root := commands()
	describeInMarkdown(root)
	err = doc.GenManTree(root, &header, folder)
	return errors.Join(err, f.addMatches("man/man1", folder, "*.1"), os.RemoveAll(folder))
}

// describeInMarkdown keeps the layout of indented paragraphs, since cobra takes a description for Markdown.
func describeInMarkdown(cmd *cobra.Command) {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`)
	paragraphs := strings.Split(cmd.Long, "\n\n")
	for i, text := range paragraphs {
		paragraphs[i] = escape.Replace(text)
		if strings.Contains("\n"+text, "\n  ") {
			paragraphs[i] = "```\n" + text + "\n```"
		}
	}
	cmd.Long = strings.Join(paragraphs, "\n\n")
	cmd.LocalFlags().VisitAll(showPlaceholder)
	for _, child := range cmd.Commands() {
		describeInMarkdown(child)
	}
}

// showPlaceholder has a page show --data=FOLDER, as the help does, where cobra would show the default.
func showPlaceholder(flag *pflag.Flag) {
	placeholder, usage := describeFlag(flag)
	flag.DefValue, flag.Usage = cmp.Or(placeholder, "true"), usage
}

// describeFlag returns the name of a flag's value, and its usage with its default.
func describeFlag(flag *pflag.Flag) (placeholder, usage string) {
	placeholder, usage = pflag.UnquoteUsage(flag)
	if !slices.Contains([]string{"", "0", "[]", "false"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return placeholder, usage
}

// addCompletions adds a script for each shell, under the name that it looks for.
func addCompletions(f files) error {
	root := commands()
	var bash, zsh, fish bytes.Buffer
	err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	f["completions/usher.bash"], f["completions/_usher"], f["completions/usher.fish"] = bash.Bytes(), zsh.Bytes(), fish.Bytes()
	return err
}
