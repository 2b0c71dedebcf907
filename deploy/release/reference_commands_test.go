package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// TestReferenceOfCommands also guards users' scripts: even -update does not drop a command or flag from the page.
func TestReferenceOfCommands(t *testing.T) {
	const name = "reference/commands.md"
	page := commandsPage(commands())
	if gone := spellingsGone(readDoc(t, name), page); len(gone) > 0 {
		t.Fatalf("users' scripts may rely on these, which are gone: %q\n"+
			"If they were never released, or CHANGELOG.md has the upgrade step, delete them from docs/%s by hand.", gone, name)
	}
	checkPage(t, name, page)
}

func TestARemovedCommandOrFlagIsNoticed(t *testing.T) {
	tree := func(change func(last *cobra.Command)) string {
		root := &cobra.Command{Use: "usher"}
		for _, name := range []string{"a", "b", "c"} {
			cmd := &cobra.Command{Use: name}
			cmd.Flags().Bool("json", false, "shared by all three")
			cmd.Flags().BoolP("own", "o", false, "particular to "+name)
			root.AddCommand(cmd)
		}
		change(root.Commands()[2])
		return commandsPage(root)
	}
	before := tree(func(*cobra.Command) {})
	for want, change := range map[string]func(*cobra.Command){
		"":               func(c *cobra.Command) { c.Flags().Bool("new", false, "added") },
		"usher c --json": func(c *cobra.Command) { c.Flag("json").Hidden = true },
		"usher c -o":     func(c *cobra.Command) { c.Flag("own").Shorthand = "" },

		"usher c,usher c -o,usher c --own,usher c --json": func(c *cobra.Command) { c.Hidden = true },
	} {
		if got := strings.Join(spellingsGone(before, tree(change)), ","); got != want {
			t.Errorf("gone: %q, want %q", got, want)
		}
	}
}

var quotedFlag = regexp.MustCompile("`(--?[a-z0-9-]+)")

// spellingsGone lists the commands and flags that the old page has and the new one lacks.
func spellingsGone(oldPage, newPage string) []string {
	present := spellingsIn(newPage)
	return slices.DeleteFunc(spellingsIn(oldPage), func(spelling string) bool { return slices.Contains(present, spelling) })
}

// spellingsIn reads each command back from the page, alone and with each of its flags.
func spellingsIn(page string) (spellings []string) {
	for section := range strings.SplitSeq(page, "\n## ") {
		command, body, _ := strings.Cut(section, "\n")
		if !strings.HasPrefix(command, "usher") {
			continue
		}
		spellings = append(spellings, command)
		for line := range strings.Lines(body) {
			if !strings.HasPrefix(line, "| `") && !strings.HasPrefix(line, sharedFlagsLead) {
				continue
			}
			names, _, _ := strings.Cut(line, " | ")
			for _, m := range quotedFlag.FindAllStringSubmatch(names, -1) {
				spellings = append(spellings, command+" "+m[1])
			}
		}
	}
	return spellings
}

const (
	commandsIntro = `# Commands and flags

This is the text of ` + "`usher COMMAND --help`" + `. Results go to standard output, and progress and warnings to standard error.
The exit code is 0 for success, 2 for bad usage or input, and 1 for any other failure.
The same input and seed give the same output on any number of cores, unless a time limit or Ctrl-C cuts the work short.

`
	sharedFlagsLead = "[Shared flags](#shared-flags): "
	// A flag that this many commands describe in the same words is explained once, at the end of the page.
	minSharers = 3
)

func commandsPage(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString(generatedNote + commandsIntro + tableHead("Command", "What it does"))
	all := visibleCommands(root)[1:]
	for _, cmd := range all {
		if cmd.Parent() == root {
			page.WriteString(tableRow(fmt.Sprintf("[%s](#usher-%[1]s)", cmd.Name()), markdownEscaper.Replace(cmd.Short)))
		}
	}
	shared := sharedFlagRows(all)
	for _, cmd := range all {
		page.WriteString(commandSection(cmd) + flagsSection(cmd, shared))
	}
	page.WriteString("\n## Shared flags\n\n" + tableHead("Flag", "Meaning"))
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		page.WriteString(shared[name])
	}
	return page.String()
}

func visibleCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			all = append(all, visibleCommands(child)...)
		}
	}
	return all
}

// visibleFlags includes those that the command inherits.
func visibleFlags(cmd *cobra.Command) (flags []*pflag.Flag) {
	add := func(flag *pflag.Flag) {
		if !flag.Hidden {
			flags = append(flags, flag)
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	return flags
}

// sharedFlagRows gives, by a flag's name, the wording that most commands use for it, if enough do.
func sharedFlagRows(all []*cobra.Command) map[string]string {
	shared, sharers := map[string]string{}, map[string]int{}
	for _, cmd := range all {
		for _, flag := range visibleFlags(cmd) {
			row := flagRow(flag)
			sharers[row]++
			if sharers[row] >= minSharers && sharers[row] > sharers[shared[flag.Name]] {
				shared[flag.Name] = row
			}
		}
	}
	return shared
}

func commandSection(cmd *cobra.Command) string {
	var section strings.Builder
	section.WriteString("\n## " + cmd.CommandPath() + "\n\n```usage\n" + cmd.UseLine() + "\n```\n")
	description := cmd.Long
	if description == "" {
		description = cmd.Short + "."
	}
	for paragraph := range strings.SplitSeq(strings.TrimRight(description, "\n"), "\n\n") {
		if strings.Contains("\n"+paragraph, "\n  ") { // laid out by hand
			section.WriteString("\n```text\n" + paragraph + "\n```\n")
		} else {
			section.WriteString("\n" + markdownEscaper.Replace(paragraph) + "\n")
		}
	}
	if cmd.Example != "" {
		section.WriteString("\n```sh" + strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n") + "\n```\n")
	}
	return section.String()
}

func flagsSection(cmd *cobra.Command, shared map[string]string) (section string) {
	var ownRows, sharedNames []string
	for _, flag := range visibleFlags(cmd) {
		if row := flagRow(flag); row == shared[flag.Name] {
			sharedNames = append(sharedNames, flagNames(flag, ""))
		} else {
			ownRows = append(ownRows, row)
		}
	}
	if len(ownRows) > 0 {
		section += "\n" + tableHead("Flag", "Meaning") + strings.Join(ownRows, "")
	}
	if len(sharedNames) > 0 {
		section += "\n" + sharedFlagsLead + strings.Join(sharedNames, ", ") + ".\n"
	}
	return section
}

func flagNames(flag *pflag.Flag, placeholder string) string {
	names := "`" + strings.TrimSpace("--"+flag.Name+" "+strings.ReplaceAll(placeholder, "|", `\|`)) + "`"
	if flag.Shorthand != "" {
		names = "`-" + flag.Shorthand + "`, " + names
	}
	return names
}

func flagRow(flag *pflag.Flag) string {
	placeholder, usage := describeFlag(flag)
	return tableRow(flagNames(flag, placeholder), markdownEscaper.Replace(usage))
}
