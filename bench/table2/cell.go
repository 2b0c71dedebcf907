package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/numeric"
)

// A key names one policy in one scenario.
type key struct {
	column string
	nodes  int
	load   float64
}

func (k key) String() string { return fmt.Sprintf("%s-%d-%.1f", k.column, k.nodes, k.load) }

// settings are the flags that change a cell's result.
type settings struct {
	Seed      uint64  `json:"seed"`
	Budget    float64 `json:"budget"`
	Accuracy  float64 `json:"accuracy"`
	MaxEvents float64 `json:"max_events"`
}

// A cell is a finished measurement.
type cell struct {
	settings
	Revenue    numeric.Interval `json:"revenue_per_node_hour"`
	UpperBound float64          `json:"upper_bound"`
}

// results has nil for a cell that was not run.
type results map[key]*cell

type bench struct {
	settings
	folder string
	redo   bool
}

// cell returns the kept cell, unless it is chosen and is missing, stale or to be redone.
func (b *bench) cell(k key, chosen bool) (*cell, error) {
	kept, err := b.kept(k)
	if err != nil || !chosen || kept != nil && kept.settings == b.settings && !b.redo {
		return kept, err
	}
	started := time.Now()
	c, err := b.measure(context.Background(), k)
	if err != nil {
		return nil, err
	}
	log.Printf("%s: %.3f ±%.3f, in %.0f s", k, c.Revenue.Mean, c.Revenue.HalfWidth(), time.Since(started).Seconds())
	if b.folder == "" {
		return c, nil
	}
	data, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	return c, write(b.path(k), data)
}

func (b *bench) path(k key) string { return filepath.Join(b.folder, k.String()+".json") }

func (b *bench) kept(k key) (*cell, error) {
	if b.folder == "" {
		return nil, nil
	}
	data, err := os.ReadFile(b.path(k))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, os.MkdirAll(b.folder, 0o750)
	} else if err != nil {
		return nil, err
	}
	c := &cell{}
	return c, json.Unmarshal(data, c)
}

// measure does what usher train does, but spares itself a run of admit-all for each cell.
func (b *bench) measure(ctx context.Context, k key) (*cell, error) {
	reference, err := config.Load(config.Reference)
	if err != nil {
		return nil, err
	}
	s := reference.WithNodes(k.nodes).WithLoad(k.load)
	rule, err := b.rule(ctx, k.column, s)
	if err != nil {
		return nil, err
	}
	options := sim.Options{Seed: numeric.Seed(b.Seed), Accuracy: b.Accuracy, MaxEvents: int64(b.MaxEvents)}
	c, err := sim.Compare(ctx, s, []sim.Entrant{{Policy: rule.New}}, options)
	if err != nil {
		return nil, err
	}
	return &cell{b.settings, c.Policies[0].Revenue, c.UpperBound}, nil
}

func (b *bench) rule(ctx context.Context, column string, s *workload.Scenario) (policy.Rule, error) {
	plain := &policy.AdmitAll{}
	if column == admitAll {
		return plain, nil
	}
	if slices.Contains(placements, column) {
		return plain, plain.Placement.UnmarshalText([]byte(column))
	}
	trained, err := train.Run(ctx, s, train.Job{Method: column, Options: setup.Options{Seed: numeric.Seed(b.Seed), Budget: b.Budget}})
	if err != nil {
		return nil, err
	}
	return trained.Rule, nil
}
