package ledger

import (
	"fmt"
	"testing"
)

func tellsApartIDsWithOneHash(t *testing.T, fresh func() place) {
	b := arrivals(1, 2)
	stored, absent := b.Arrived[0], ""
	for i, seen := 0, map[int64]string{}; absent == ""; i++ {
		stored.ID = fmt.Sprint(i)
		absent, seen[hashID(stored.ID)] = seen[hashID(stored.ID)], stored.ID
	}
	leader := lead(t, fresh().open(t))
	check(t, leader.Commit(t.Context(), b))
	latest, err := leader.Latest(t.Context(), []string{absent})
	check(t, err)
	same(t, "rows found", len(latest), 0)
}

// findsIDsAcrossRestarts goes through several sweeps, so that ids are found both in memory and in the index.
func findsIDsAcrossRestarts(t *testing.T, fresh func() place) {
	ctx, p := t.Context(), fresh()
	store := p.open(t)
	leader := lead(t, store)
	var ids []string
	wantAll := func(l *Leader) {
		latest, err := l.Latest(ctx, ids)
		check(t, err)
		same(t, "ids found", len(latest), len(ids))
	}
	position := int64(0)
	for batch := range 40 {
		b := &Batch{Head: &Head{}}
		for range 50 {
			position += 101
			b.Arrived = append(b.Arrived, ended(position, 1))
			ids = append(ids, fmt.Sprint("vm-", position))
		}
		check(t, leader.Commit(ctx, b))
		if batch%9 == 0 {
			leader.Close()
			leader = lead(t, store)
			wantAll(leader)
		}
	}
	wantAll(leader)
	dir := t.TempDir()
	check(t, store.Backup(ctx, dir))
	wantAll(lead(t, place{dir: dir}.open(t)))

	for more := true; more; {
		var err error
		more, err = leader.Prune(ctx, 2, 700)
		check(t, err)
	}
	check(t, leader.Commit(ctx, arrivals(position+sweepPositions, position+sweepPositions)))
	var entries int
	check(t, leader.query(ctx, sqlWith("SELECT count(*) FROM usher_ids"), into(&entries)))
	same(t, "entries after pruning all and one whole sweep", entries, 1)
}

// A bucket's turn comes at the first position of a step, so the rows around that position are the ones to lose.
func TestNewLeaderKnowsIDsAtTheEdgesOfAStep(t *testing.T) {
	const turn = 3
	var ids []string
	for i := 0; len(ids) < 5; i++ {
		if id := fmt.Sprint(i); uint32(hashID(id))>>24 == turn {
			ids = append(ids, id)
		}
	}
	const edge = turn * stepPositions
	store := place{dir: t.TempDir()}.open(t)
	leader := lead(t, store)
	for i, position := range []int64{edge - 1, edge, edge + 1, edge + sweepPositions - 1, edge + sweepPositions} {
		b := arrivals(position, position)
		b.Arrived[0].ID = ids[i]
		check(t, leader.Commit(t.Context(), b))
		leader = lead(t, store)
		latest, err := leader.Latest(t.Context(), ids)
		check(t, err)
		same(t, "ids found", len(latest), i+1)
	}
}
