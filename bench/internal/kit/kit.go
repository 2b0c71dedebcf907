// Package kit has what the benchmark commands share: stopping at an error, reading public data,
// and printing Markdown tables.
package kit

import (
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/ingest"
)

// Check panics at an error, so that deferred calls still stop servers and remove folders.
func Check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// Must is Check for a call that also gives a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Run runs a program to its end, and shows its output only if it fails.
func Run(program string, args ...string) {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil { //nolint:gosec // go, and what it built
		log.Panicf("%s: %v\n%s", program, err, out)
	}
}

// ReadTrace reads a trace and its cluster as usher backtest does.
func ReadTrace(tracePath, clusterPath string) (*workload.Trace, *workload.Scenario) {
	scenario := Must(config.Load(clusterPath))
	trace, _, err := ingest.Read(context.Background(), tracePath, scenario, ingest.Options{})
	return Must(trace, err), scenario
}

// ReadRows returns the rows of a CSV file that follow its header.
func ReadRows(path string) ([][]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	return rows[min(1, len(rows)):], err
}

// PrintParts prints the tables that a list names, separated by commas, with an empty line after each.
func PrintParts(list string, tables map[string]func()) {
	for part := range strings.SplitSeq(list, ",") {
		if tables[part] == nil {
			log.Panicf("no part %q", part)
		}
		tables[part]()
		fmt.Fprintln(os.Stdout)
	}
}

// Header starts a table.
func Header(titles ...string) {
	Row("%s", strings.Join(titles, " | "))
	Row("%s", strings.Repeat("--- | ", len(titles)-1)+"---")
}

// Row prints a line of a table. The format has the bars between its cells.
func Row(format string, values ...any) { fmt.Fprintf(os.Stdout, "| "+format+" |\n", values...) }
