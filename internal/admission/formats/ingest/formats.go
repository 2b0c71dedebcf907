package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/formats/ingest/csvtrace"
	"github.com/usher/usher/internal/admission/formats/ingest/pbs"
	"github.com/usher/usher/internal/admission/formats/ingest/philly"
	"github.com/usher/usher/internal/admission/formats/ingest/pods"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/ingest/sacct"
	"github.com/usher/usher/internal/admission/formats/ingest/swf"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// formats are tried in this order; the last takes any file. The help and the messages follow this list.
var formats = []reading.Format{
	sacct.JSONFormat,
	philly.Format,
	pods.Format,
	pbs.Format,
	swf.Format,
	sacct.Format,
	csvtrace.Format,
}

// Formats returns the names that Options.From takes.
func Formats() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.Name
	}
	slices.Sort(names)
	return names
}

// DescribeFormats returns an indented line for each format.
func DescribeFormats() string {
	var lines []string
	for _, f := range formats {
		lines = append(lines, fmt.Sprintf("  %-10s %s", f.Name, f.About))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// chooseFormat returns the format that --from names or, with none, the first to detect the input.
func chooseFormat(in *reading.Input, from string) (reading.Format, error) {
	for _, f := range formats {
		if from == "" && f.Detect(in) || spelling.Index(append([]string{f.Name}, f.Aliases...), from) >= 0 {
			return f, nil
		}
	}
	return reading.Format{}, fault.Usage("unknown format "+spelling.Quote(from)+" in --from", spelling.Hint(Formats(), from))
}
