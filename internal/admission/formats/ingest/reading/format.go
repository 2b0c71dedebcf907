// Package reading is what the readers of every trace format share: the input, its columns, and the builder
// that turns their rows into a trace.
package reading

import (
	"time"

	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/notation"
)

// A Format is one kind of history file.
type Format struct {
	Name    string   // as --from takes it
	Aliases []string // other names that --from takes
	About   string   // for the help
	Maps    []string // the fields that --map may set
	MapsAny bool     // --map may set any field, and Read checks them
	// Detect sees in.Head, and must leave in.Text unread.
	Detect func(in *Input) bool
	// Read gives each request to trace.Add, and the outcome of each line to trace.Step.
	Read func(in *Input, trace *Builder) error
}

// Input is a file that is about to be read, with the flags that say how.
type Input struct {
	*delimited.Input
	Mapping     Mapping
	Columns     []string // the header of a file that has none
	Decimal     notation.Mark
	DateOrder   notation.DateOrder
	Zone        *time.Location // of times that name none; nil is UTC
	FormatNames []string       // for messages
}
