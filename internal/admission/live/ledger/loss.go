package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/fault"
)

// A ledger that has lost data would sell occupied nodes again, so it must not pass for a good one. Loss shows as:
//
//   - a position below one that was acknowledged, which is known from outside the database: see witness, and Store.seen;
//   - fewer live requests than the head counts;
//   - a file, table or row that is gone or cannot be decoded.

// ErrLost marks the error of a ledger that has lost data or is damaged. Trying again does not help.
var ErrLost = errors.New("the ledger has lost data")

// damage is a sign of loss, in words.
type damage string

func (d damage) Error() string { return string(d) }

func wentBack(position, acknowledged int64) damage {
	return damage(fmt.Sprintf("it ends at change %d, but %d were acknowledged", position, acknowledged))
}

// lostError tells the operator what is wrong and what to do. It is both ErrLost and a fault.Input.
type lostError struct{ error }

func (e lostError) Unwrap() []error { return []error{ErrLost, e.error} }

func lostIn(location string, sign damage) error {
	return lostError{fault.Usage(fmt.Sprintf("the ledger in %s has lost data: %s", location, sign),
		"stop usher and restore a backup (docs/reference/ledger.md says how); or, to go on without what is lost, start it once with "+
			"--accept-data-loss, which may sell occupied nodes again")}
}

// damageIn returns the sign of loss that an error holds, or "".
func damageIn(err error) damage {
	if sign, ok := errors.AsType[damage](err); ok {
		return sign
	}
	if isSQLiteDamage(err) || isPostgresDamage(err) {
		return damage(fmt.Sprintf("it is damaged, or is not a ledger (%v)", err))
	}
	return ""
}

// asLoss returns err, as ErrLost if it is a sign of loss.
func asLoss(location string, err error) error {
	if sign := damageIn(err); sign != "" {
		return lostIn(location, sign)
	}
	return err
}

// judge is asLoss for an open ledger, which answers nothing after a loss.
func (s *Store) judge(err error) error {
	sign := damageIn(err)
	if sign == "" {
		return err
	}
	if s.Loss() == nil {
		s.declareLost(lostIn(s.Location(), sign))
		s.db.noteLoss(sign)
	}
	return s.Loss()
}

// Loss returns an ErrLost once the ledger is known to have lost data, and nil until then.
func (s *Store) Loss() error { return context.Cause(s.lost) }

// Lost is closed once Loss is not nil.
func (s *Store) Lost() <-chan struct{} { return s.lost.Done() }

// storedHead is the head with what the ledger itself keeps there.
type storedHead struct {
	Head
	// Live counts the live requests. It is nil where they were not counted, as in format 1.
	Live *int `json:"live,omitempty"`
	// Lost is the sign of loss that some replica has seen, for the others to stop too.
	Lost damage `json:"lost,omitempty"`
}

func readHead(ctx context.Context, q querier) (head storedHead, epoch int64, err error) {
	found := false
	err = q.query(ctx, sqlWith("SELECT epoch, head FROM usher_head"), func(rows *sql.Rows) error {
		found = true
		return rows.Scan(&epoch, fromJSON(&head))
	})
	if err == nil && !found {
		err = damage("the table usher_head is empty")
	}
	return head, epoch, err
}

// check returns the sign of loss, if any, in a head that should have reached that position.
func (h *storedHead) check(acknowledged int64) error {
	switch {
	case h.Lost != "":
		return h.Lost
	case h.Position < acknowledged:
		return wentBack(h.Position, acknowledged)
	}
	return nil
}

func (h *storedHead) checkLive(found int) error {
	if h.Live != nil && found < *h.Live {
		return damage(fmt.Sprintf("it has %d of its %d live requests", found, *h.Live))
	}
	return nil
}

// checkHead reads the head and checks it.
func checkHead(ctx context.Context, q querier, acknowledged int64) (position int64, err error) {
	head, _, err := readHead(ctx, q)
	if err != nil {
		return 0, err
	}
	return head.Position, head.check(acknowledged)
}

// liveRows are the positions of the live requests, from a leader's Snapshot on.
type liveRows struct {
	positions map[int64]struct{}
	// sentinel is one of them, or 0. Each commit looks for its row, and so notices a table that has been emptied.
	sentinel int64
}

func liveRowsOf(s *Snapshot) liveRows {
	l := liveRows{positions: make(map[int64]struct{}, len(s.Held))}
	l.note(s.Held)
	return l
}

func (l *liveRows) note(rows []*Request) {
	if l.positions == nil {
		return
	}
	for _, row := range rows {
		if row.HeldUntil == cluster.Forever {
			l.positions[row.Position] = struct{}{}
		} else {
			delete(l.positions, row.Position)
		}
	}
	if _, live := l.positions[l.sentinel]; !live {
		l.sentinel = 0
		for l.sentinel = range l.positions {
			break
		}
	}
}

func (l *liveRows) count() *int {
	if l.positions == nil {
		return nil
	}
	return new(len(l.positions))
}

// acceptWhatIsLeft makes a ledger that can be read pass for whole. It returns the sign of loss that it had, if any.
func acceptWhatIsLeft(ctx context.Context, db database, acknowledged int64) (damage, error) {
	session, err := db.connect(ctx)
	if err != nil {
		return "", err
	}
	defer session.close()
	head, _, err := readHead(ctx, session)
	if err != nil {
		return "", err
	}
	left := Snapshot{Head: head.Head}
	if err := left.read(ctx, session); err != nil {
		return "", err
	}
	sign := damageIn(cmp.Or(head.check(acknowledged), head.checkLive(len(liveRowsOf(&left).positions))))
	if sign == "" {
		return "", nil
	}
	return sign, session.exec(ctx, []statement{sqlWith("UPDATE usher_head SET head = ?", toJSON(&storedHead{Head: head.Head}))})
}
