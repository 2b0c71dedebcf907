// Package ingest reads users' histories as traces, and writes usher's own CSV.
package ingest

import (
	"context"
	"io"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/textfile"
)

// Options settle what a file does not say. The zero value detects all that it can.
type Options struct {
	File      textfile.Options
	From      string   // the name of a format
	Map       []string // each FIELD=COLUMN or FIELD=COLUMN:UNIT
	Columns   []string // the header of a file that has none
	Decimal   notation.Mark
	DateOrder notation.DateOrder
	Zone      *time.Location // of times that name none; nil is UTC
	// Nodes stands in for a nil scenario, whose types and prices are supplied when the result is read again.
	// Schedulers' records need it for their partitions and memory. A CSV keeps its own columns.
	Nodes *cluster.Spec
	// FromTime and ToTime are dates, or times on the trace's clock. They override the period that the rows cover.
	FromTime, ToTime string
	// KeepStrays keeps, as they are, the rows outside the period that the rest cover.
	KeepStrays bool
}

// Read reads the trace at path, or "-" for standard input.
// With a nil scenario the resources are the file's, and a price that it does
// not give is units.NoPrice.
func Read(ctx context.Context, path string, scenario *workload.Scenario, opts Options) (*workload.Trace, reading.Summary, error) {
	file, err := opts.File.Open(path)
	if err != nil {
		return nil, reading.Summary{}, err
	}
	defer file.Close()
	return read(ctx, file, scenario, opts)
}

// ReadFrom is Read for plain text that is not in a file; name is for messages.
func ReadFrom(ctx context.Context, name string, contents io.Reader, scenario *workload.Scenario, opts Options) (*workload.Trace, reading.Summary, error) {
	return read(ctx, textfile.Plain(name, contents), scenario, opts)
}

func read(ctx context.Context, file *textfile.File, scenario *workload.Scenario, opts Options) (*workload.Trace, reading.Summary, error) {
	in, err := newInput(file, opts)
	if err != nil {
		return nil, reading.Summary{}, err
	}
	chosen, err := chooseFormat(in, opts.From)
	if err != nil {
		return nil, reading.Summary{}, err
	}
	if !chosen.MapsAny {
		if err := in.Mapping.Only(chosen.Maps...); err != nil {
			return nil, reading.Summary{}, err
		}
	}
	unpriced := scenario == nil
	if scenario == nil && opts.Nodes != nil && chosen.Name != "csv" {
		scenario = &workload.Scenario{Cluster: opts.Nodes}
	}
	b := reading.NewBuilder(ctx.Err, scenario, reading.Summary{File: file.Name, Format: chosen.Name})
	b.LeavesUnpriced = unpriced
	if opts.Nodes != nil {
		b.MaxSelectorBytes = reading.MaxTextBytes // all that a ledger stores
	}
	if err := chosen.Read(in, b); err != nil {
		return nil, b.Summary, err
	}
	trace, err := b.Finish(reading.Bounds{
		FromTime: opts.FromTime, ToTime: opts.ToTime, KeepStrays: opts.KeepStrays, DateOrder: opts.DateOrder, Zone: opts.Zone,
	})
	return trace, b.Summary, err
}

func newInput(file *textfile.File, opts Options) (*reading.Input, error) {
	mapping, err := reading.ParseMapping(opts.Map)
	if err != nil {
		return nil, err
	}
	text, err := delimited.NewInput(file, "give a trace with a header and a row for each request")
	if err != nil {
		return nil, err
	}
	return &reading.Input{
		Input: text, Mapping: mapping, Columns: opts.Columns, Decimal: opts.Decimal, DateOrder: opts.DateOrder, Zone: opts.Zone,
		FormatNames: Formats(),
	}, nil
}
