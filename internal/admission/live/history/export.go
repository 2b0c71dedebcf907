package history

import (
	"cmp"
	"context"
	"hash/maphash"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/learn/forecast"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/numeric"
)

// ExportOptions selects the requests to export.
type ExportOptions struct {
	Since        cluster.Millis
	AdmittedOnly bool
}

// Export writes the ledger's own requests as a trace. One that still runs lasts just past the
// ledger's latest change. One that never ran, or was evicted, gets a lifetime drawn from those of its type.
// An id that was forgotten and used again is followed by its position, as in vm-7@1042.
func Export(ctx context.Context, store *ledger.Store, w io.Writer, options ExportOptions) error {
	s, err := surveyLedger(ctx, store, options.Since)
	if err != nil {
		return err
	}
	out, random := ingest.NewWriter(w, s.resources, s.ownPlacements, s.headings()...), numeric.Seed(1).Named("export").Random()
	var writeErr error
	before := s.lastPosition + 1
	err = eachRow(ctx, store, ledger.Filter{After: new(int64), Before: &before, Since: options.Since}, func(from *ledger.Request) bool {
		row := workload.Row{ID: s.uniqueID(from), Arrival: from.Arrival, Request: s.request(from)}
		row.AlreadyRunning = from.Position < s.firstOrder
		if from.Start > 0 {
			row.RecordedNode = nodeList(from.Seats)
		}
		switch {
		case from.Status == ledger.Evicted:
			row.RecordedEviction = max(from.End-from.Start, 1)
			row.Lifetime = max(s.guesser.Lifetime(&row.Request, from.ExpiresAfter, row.RecordedEviction, s.lifetimes, random), row.RecordedEviction)
		case from.Start > 0 && from.End == 0:
			row.Lifetime = max(s.end-from.Start, 0) + 1
		case from.Start > 0:
			row.Lifetime = from.End - from.Start
		case options.AdmittedOnly:
			return true
		default:
			row.Lifetime = s.guesser.Lifetime(&row.Request, from.ExpiresAfter, 0, s.lifetimes, random)
		}
		writeErr = out.Write(&row)
		return writeErr == nil
	})
	return cmp.Or(err, writeErr, out.Flush())
}

// A survey is what must be known of the ledger before its first row is written.
type survey struct {
	resources     []string
	types         cluster.Names
	lifetimes     *forecast.Lifetimes
	guesser       Guesser
	ownPlacements bool // some request is spread, or asks for the fastest node
	// needed has the optional columns that some row needs.
	needed map[string]bool
	// rows counts them all, and unreported those of shadow mode whose nodes are only usher's own answer.
	rows, unreported int64
	// firstOrder is the position of the first row that was not found running. Those before it ran before the ledger began.
	firstOrder   int64
	lastPosition int64
	end          cluster.Millis
	idHashes     []uint64 // of every row, sorted; far smaller than the ids
	hashSeed     maphash.Seed
}

func surveyLedger(ctx context.Context, store *ledger.Store, since cluster.Millis) (*survey, error) {
	var (
		s    = survey{needed: map[string]bool{}, hashSeed: maphash.MakeSeed()}
		past forecast.Past
	)
	resources, err := clusterResources(ctx, store)
	if err != nil {
		return nil, err
	}
	err = eachRow(ctx, store, ledger.Filter{After: new(int64), Since: since, NewestFirst: true}, func(row *ledger.Request) bool {
		s.lastPosition, s.end = max(s.lastPosition, row.Position), max(s.end, row.Arrival, row.End)
		s.idHashes = append(s.idHashes, maphash.String(s.hashSeed, row.ID))
		s.ownPlacements = s.ownPlacements || row.Spread != "" || row.Fastest
		s.noteColumns(row)
		for name := range row.Demand {
			resources[name] = true
		}
		if row.Start > 0 && row.Status == ledger.Released {
			s.guesser.Note(row)
		}
		if row.Start > 0 && row.Verdict != ledger.Found && len(past.Arrivals) < forecast.MaxWindow {
			r := &cluster.Request{Type: s.types.Intern(row.Type), DeclaredLifetime: row.DeclaredLifetime}
			past.Arrivals = append(past.Arrivals, pastArrival(row, r, s.end))
		}
		return true
	})
	for i := range past.Arrivals {
		if a := &past.Arrivals[i]; a.Fate == forecast.StillRunning {
			a.Fate, a.Lifetime = forecast.Outlasted, s.end-a.At
		}
	}
	slices.Sort(s.idHashes)
	var history forecast.History
	history.Recall(s.end, past)
	s.resources, s.lifetimes = slices.Sorted(maps.Keys(resources)), history.Snapshot(s.end, nil).Prospect().Lifetimes
	return &s, err
}

func (s *survey) noteColumns(row *ledger.Request) {
	need := func(heading string, needed bool) { s.needed[heading] = s.needed[heading] || needed }
	need("spread_group", row.SpreadGroup != "")
	need("evictable", row.Evictable)
	need("priority_tier", row.PriorityTier != 0)
	need("user", row.User != "")
	need("job_name", row.JobName != "")
	need("recorded_eviction", row.Status == ledger.Evicted)
	// The rows come newest first.
	if row.Verdict != ledger.Found {
		s.firstOrder = row.Position
	}
	s.needed["already_running"] = row.Position < s.firstOrder
	s.rows++
	if row.Shadow && row.Start > 0 && !row.Reported {
		s.unreported++
	}
}

// headings returns the optional columns to write. Nodes that are not facts must not pass for what really happened.
func (s *survey) headings() []string {
	headings := slices.DeleteFunc(slices.Collect(maps.Keys(s.needed)), func(heading string) bool { return !s.needed[heading] })
	if mostlyReported(s.rows-s.unreported, s.rows) {
		return append(headings, "recorded_node")
	}
	return headings
}

func nodeList(seats []ledger.Seat) string {
	names := make([]string, len(seats))
	for i, seat := range seats {
		names[i] = seat.Node
	}
	return strings.Join(names, " ")
}

// clusterResources returns the resources of the cluster file, which the live policy records.
// A backtest wants a column for each, also for one that nobody asked for.
func clusterResources(ctx context.Context, store *ledger.Store) (map[string]bool, error) {
	resources := map[string]bool{}
	latest, err := store.Switches(ctx, 1)
	if err != nil || len(latest) == 0 {
		return resources, err
	}
	live, err := store.Policy(ctx, latest[0].Version)
	if err != nil || live == nil {
		return resources, err
	}
	// A policy that cannot be read is no reason to withhold the requests.
	if file, err := policyfile.Parse("the live policy", live.File); err == nil {
		for _, name := range file.Scenario.Cluster.Resources {
			resources[name] = true
		}
	}
	return resources, nil
}

func (s *survey) uniqueID(row *ledger.Request) string {
	hash := maphash.String(s.hashSeed, row.ID)
	if i, _ := slices.BinarySearch(s.idHashes, hash); i+1 < len(s.idHashes) && s.idHashes[i+1] == hash {
		return row.ID + "@" + strconv.FormatInt(row.Position, 10)
	}
	return row.ID
}

func (s *survey) request(row *ledger.Request) cluster.Request {
	r := cluster.Request{
		Type: s.types.Intern(row.Type), PricePerHour: row.PricePerHour, Count: row.Count,
		DeclaredLifetime: row.DeclaredLifetime, Patience: row.Patience, Spread: row.Spread, Fastest: row.Fastest,
		Demand: make(cluster.Vector, len(s.resources)), Evictable: row.Evictable, PriorityTier: row.PriorityTier,
		Customer: catalog.NameOf(row.Customer), User: catalog.NameOf(row.User), JobName: catalog.NameOf(row.JobName),
		SpreadGroup: catalog.NameOf(row.SpreadGroup),
	}
	r.Selector, _ = cluster.ParseSelector(row.Selector) // it was checked on arrival
	for j, name := range s.resources {
		r.Demand[j] = row.Demand[name]
	}
	return r
}
