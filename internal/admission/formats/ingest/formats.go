package ingest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// formats are tried in this order; the last takes any file. The help and the messages follow this list.
var formats = []format{
	podsFormat,
	swfFormat,
	sacctFormat,
	csvFormat,
}

// A format is one kind of history file.
type format struct {
	name    string   // as --from takes it
	aliases []string // other names that --from takes
	about   string   // for the help
	maps    []string // the fields that --map may set
	mapsAny bool     // --map may set any field, and read checks them
	// detect sees in.Head, and must leave in.Text unread.
	detect func(in *input) bool
	// read gives each request to trace.add, and the outcome of each line to trace.step.
	read func(in *input, trace *builder) error
}

// Formats returns the names that Options.From takes.
func Formats() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	slices.Sort(names)
	return names
}

// DescribeFormats returns an indented line for each format.
func DescribeFormats() string {
	var lines []string
	for _, f := range formats {
		lines = append(lines, fmt.Sprintf("  %-6s %s", f.name, f.about))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func (in *input) format() (format, error) {
	for _, f := range formats {
		if in.From == "" && f.detect(in) || spelling.Index(append([]string{f.name}, f.aliases...), in.From) >= 0 {
			return f, nil
		}
	}
	return format{}, fault.Usage("unknown format "+spelling.Quote(in.From)+" in --from", spelling.Hint(Formats(), in.From))
}

// nearMisses are files that people bring for a trace, and that no format reads.
var nearMisses = []struct {
	start      *regexp.Regexp
	cause, fix string
}{
	{regexp.MustCompile(`\A(---\s+)?apiVersion:|\A(NAMESPACE +)?NAME +READY +STATUS`), "is kubectl's output, but not as JSON", "use kubectl get pods -A -o json"},
	{regexp.MustCompile(`\A\{(?s:.*)"(jobs|slurm|Slurm)": *[\[{]`), "is sacct's JSON", "export with " + sacctCommand},
	{regexp.MustCompile(`\A\[?\s*\{\s*"`), "is JSON, but not a list of pods", "save it as CSV, with a row for each request"},
	{regexp.MustCompile(`(?m)^\{\s*"apiVersion"`), "has other text before kubectl's JSON", "remove all that comes before the first {"},
	{regexp.MustCompile(`(?i)\A<(\?xml|!doctype|html|table)`), "is a web page or XML", "open it in a spreadsheet, and save it as CSV"},
	{regexp.MustCompile(`(?m)^nodes:|\ANodeName=`), "describes a cluster, not a history of requests", "give it after --cluster"},
}

// nearMiss explains a file that has no usable header, where its start says what it is.
func (in *input) nearMiss() error {
	start := bytes.TrimSpace(in.Head[:min(len(in.Head), 4096)])
	for _, miss := range nearMisses {
		if miss.start.Match(start) {
			return fault.At(in.Name, 0, miss.cause, miss.fix)
		}
	}
	return nil
}
