package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Requests are found by id through usher_ids, which is in order of hash. Written with its request,
// each entry would rewrite a page of its own, and that would be most of a commit's cost. So entries wait
// in memory, in buckets of neighbouring hashes, and every stepPositions the next bucket is written.
// A new leader rebuilds the buckets from the requests of the last sweep.
//
// These numbers are part of the format: they say which requests a ledger's index may lack.
const (
	idBuckets      = 256
	stepPositions  = 256
	sweepPositions = idBuckets * stepPositions
)

// hashID is what the index holds: four bytes keep it small. Rows with the same hash are told apart by id.
func hashID(id string) int64 {
	sum := sha256.Sum256([]byte(id))
	return int64(int32(binary.BigEndian.Uint32(sum[:])))
}

type idEntry struct{ hash, position int64 }

func (e *idEntry) read(rows *sql.Rows) error { return rows.Scan(&e.hash, &e.position) }

var idEntries = table[idEntry]{
	layout: newLayout("usher_ids", "id_hash, position", "ON CONFLICT DO NOTHING"),
	values: func(args []any, e *idEntry) []any { return append(args, e.hash, e.position) },
}

// recentIDs has every entry that usher_ids may lack.
type recentIDs struct {
	buckets [idBuckets][]idEntry
	step    int64 // that of the latest arrival
}

func (r *recentIDs) bucket(hash int64) *[]idEntry { return &r.buckets[uint32(hash)>>24] }

func (r *recentIDs) add(e idEntry) {
	bucket := r.bucket(e.hash)
	*bucket = append(*bucket, e)
}

func (r *recentIDs) forget(e idEntry) {
	bucket := r.bucket(e.hash)
	*bucket = slices.DeleteFunc(*bucket, func(other idEntry) bool { return other == e })
}

func (r *recentIDs) load(ctx context.Context, q querier) error {
	var latest int64
	if err := q.query(ctx, sqlWith("SELECT coalesce(max(position), 0) FROM usher_requests WHERE position > 0"), into(&latest)); err != nil {
		return err
	}
	r.step = latest / stepPositions
	var e idEntry
	return q.query(ctx, sqlWith("SELECT id_hash, position FROM usher_requests WHERE position > ?", max(latest-sweepPositions, 0)),
		func(rows *sql.Rows) error {
			err := e.read(rows)
			// Leave out those whose bucket has had its turn since.
			if stepsAgo := uint8(r.step) - uint8(uint32(e.hash)>>24); e.position/stepPositions >= r.step-int64(stepsAgo) {
				r.add(e)
			}
			return err
		})
}

// arrived notes new requests, and returns the entries to write with them.
func (r *recentIDs) arrived(rows []*Request) (due []idEntry) {
	step := r.step
	for _, row := range rows {
		r.add(idEntry{hashID(row.ID), row.Position})
		step = max(step, row.Position/stepPositions)
	}
	for turn := max(r.step, step-idBuckets) + 1; turn <= step; turn++ {
		bucket := &r.buckets[turn%idBuckets]
		due, *bucket = append(due, *bucket...), (*bucket)[:0]
	}
	r.step = step
	slices.SortFunc(due, func(a, b idEntry) int { return cmp.Compare(a.hash, b.hash) })
	return due
}

// lookup is a query for a list of numbers; lookup[i] takes 2^i of them.
type lookup [9]string

func newLookup(prefix string) (queries lookup) {
	for i := range queries {
		queries[i] = prefix + " IN (" + repeated("?", 1<<i) + ")"
	}
	return queries
}

func (l *lookup) run(ctx context.Context, q querier, numbers []int64, read func(*sql.Rows) error) error {
	for chunk := range slices.Chunk(numbers, 1<<(len(l)-1)) {
		size := bits.Len(uint(len(chunk) - 1))
		args := make([]any, 1<<size) // the rest stay NULL, which matches nothing
		for i, number := range chunk {
			args[i] = number
		}
		if err := q.query(ctx, sqlWith(l[size], args...), read); err != nil {
			return err
		}
	}
	return nil
}

var (
	byHash     = newLookup(idEntries.selectAll + " WHERE id_hash")
	byPosition = newLookup(requests.selectAll + " WHERE position")
)

// Latest returns the newest row of each id that has one, leaving out imported rows.
func (l *Leader) Latest(ctx context.Context, ids []string) (map[string]*Request, error) {
	hashes := make([]int64, len(ids))
	var positions []int64
	for i, id := range ids {
		hashes[i] = hashID(id)
		for _, e := range *l.recent.bucket(hashes[i]) {
			if e.hash == hashes[i] {
				positions = append(positions, e.position)
			}
		}
	}
	err := byHash.run(ctx, l, hashes, func(rows *sql.Rows) error {
		var e idEntry
		err := e.read(rows)
		positions = append(positions, e.position)
		return err
	})
	var found []*Request
	if err == nil {
		err = byPosition.run(ctx, l, positions, requests.collect(&found))
	}
	if err != nil {
		return nil, err
	}
	latest, asked := map[string]*Request{}, slices.Sorted(slices.Values(ids))
	for _, r := range found {
		_, isAsked := slices.BinarySearch(asked, r.ID)
		if other := latest[r.ID]; isAsked && (other == nil || other.Position < r.Position) {
			latest[r.ID] = r
		}
	}
	return latest, nil
}
