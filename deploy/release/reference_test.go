package main

import (
	"flag"
	"os"
	"strings"
	"testing"
)

// The generated pages are written from this package because it alone sees the commands of both programs.
var update = flag.Bool("update", false, "rewrite the generated pages of docs/reference")

const generatedNote = "<!-- scripts/reference writes this page from the code. -->\n\n"

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// checkPage fails if a page of docs is not what the code gives. With -update it rewrites the page.
func checkPage(t *testing.T, name, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile("../../docs/"+name, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if readDoc(t, name) != want {
		t.Errorf("docs/%s is out of date; run scripts/reference", name)
	}
}

var markdownEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "|", `\|`)

// tableRow joins cells, which are already Markdown, into a row of a table.
func tableRow(cells ...string) string {
	return "| " + strings.ReplaceAll(strings.Join(cells, " | "), "\n", " ") + " |\n"
}

func tableHead(titles ...string) string {
	return tableRow(titles...) + "|" + strings.Repeat(" --- |", len(titles)) + "\n"
}
