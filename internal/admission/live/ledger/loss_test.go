package ledger

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/fault"
)

const pageBytes = 4096

func wantLost(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, ErrLost) || !fault.IsInput(err) || !strings.Contains(err.Error(), "--accept-data-loss") {
		t.Fatalf("got %v, want a loss", err)
	}
}

// resume does what a service does before it answers.
func resume(t *testing.T, store *Store) (*Leader, *Snapshot, error) {
	leader, err := store.Lead(t.Context(), "")
	if err != nil {
		return nil, nil, err
	}
	t.Cleanup(leader.Close)
	s, err := leader.Snapshot(t.Context())
	return leader, s, err
}

// serving returns a ledger with 600 live requests. In SQLite, the last 300 are in the log alone.
func serving(t *testing.T, p place) (*Store, *Leader) {
	store := p.open(t)
	var leader *Leader
	for first := int64(1); first < 600; first += 100 {
		if first%300 == 1 {
			if leader != nil {
				leader.Close()
			}
			leader = lead(t, store) // which makes a checkpoint
			snapshot(t, leader)
		}
		check(t, leader.Commit(t.Context(), arrivals(first, first+99)))
	}
	return store, leader
}

// afterKill returns a copy of a data folder as kill -9 would leave it.
func afterKill(t *testing.T, p place) place {
	dir := filepath.Join(t.TempDir(), "data")
	check(t, os.CopyFS(dir, os.DirFS(p.dir)))
	return place{dir: dir}
}

func zeroAt(path string, share float64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		_, err = file.WriteAt(make([]byte, 2*pageBytes), int64(share*float64(info.Size()))/pageBytes*pageBytes)
	}
	return err
}

// harms are what may befall the files of a ledger, given the path of ledger.db.
var harms = map[string]func(db string) error{
	"emptied":            func(db string) error { return os.Truncate(db, 0) },
	"cut short":          func(db string) error { return os.Truncate(db, 2*pageBytes) },
	"deleted":            os.Remove,
	"deleted with log":   func(db string) error { return errors.Join(os.Remove(db), os.Remove(db+"-wal")) },
	"first pages zeroed": func(db string) error { return zeroAt(db, 0) },
	"a page zeroed":      func(db string) error { return zeroAt(db, 0.7) },
	"log deleted":        func(db string) error { return os.Remove(db + "-wal") },
	"log emptied":        func(db string) error { return os.Truncate(db+"-wal", 0) },
	"log cut short":      func(db string) error { return os.Truncate(db+"-wal", 8*pageBytes) },
	"log damaged":        func(db string) error { return zeroAt(db+"-wal", 0.2) },
}

func TestAFolderThatHasLostDataOpensOnlyOnceThatIsAccepted(t *testing.T) {
	t.Parallel()
	running := place{dir: t.TempDir()}
	serving(t, running)
	whole := afterKill(t, running)
	what, err := AcceptLossInFolder(t.Context(), whole.dir)
	check(t, err)
	same(t, "what is wrong with a whole ledger", what, "")
	same(t, "held", len(snapshot(t, lead(t, whole.open(t))).Held), 600)

	for name, harm := range harms {
		t.Run(name, func(t *testing.T) {
			p := afterKill(t, running)
			check(t, harm(filepath.Join(p.dir, ledgerFile)))
			for range 2 {
				_, err := p.tryOpen(t)
				wantLost(t, err)
			}
			reader, err := ReadFolder(t.Context(), p.dir)
			if err == nil {
				err = errors.Join(reader.Backup(t.Context(), t.TempDir()), reader.Close())
			}
			wantLost(t, err)

			what, err := AcceptLossInFolder(t.Context(), p.dir)
			check(t, err)
			_, s, err := resume(t, p.open(t))
			check(t, err)
			if keepsSome := strings.HasPrefix(name, "log"); what == "" || keepsSome != (len(s.Held) >= 300) {
				t.Fatalf("%d requests are left after %q", len(s.Held), what)
			}
		})
	}
}

func TestALossWhileServingStopsTheLedger(t *testing.T) {
	t.Parallel()
	more := map[string]func(db string) error{
		"folder deleted": func(db string) error { return os.RemoveAll(filepath.Dir(db)) },
		"swapped": func(db string) error {
			data, err := os.ReadFile(db)
			return errors.Join(err, os.WriteFile(db+".new", data, 0o600), os.Rename(db+".new", db))
		},
	}
	maps.Copy(more, harms)
	for name, harm := range more {
		t.Run(name, func(t *testing.T) {
			p := place{dir: t.TempDir()}
			store, leader := serving(t, p)
			time.Sleep(statLogEvery)
			check(t, leader.Commit(t.Context(), &Batch{})) // as an idle service does
			time.Sleep(statLogEvery)                       // files' times move in ticks
			check(t, harm(filepath.Join(p.dir, ledgerFile)))
			if leader.Commit(t.Context(), &Batch{}) == nil {
				t.Fatal("it still leads")
			}
			_, s, err := resume(t, store)
			// Where the log has a later copy of each page that was harmed, nothing is lost.
			if err == nil && name == "log damaged" && len(s.Held) == 600 {
				return
			}
			wantLost(t, err)
			_, err = store.Requests(t.Context(), Filter{})
			wantLost(t, err)
		})
	}
}

func TestAFileThatIsOnlyTouchedIsCheckedAndUsed(t *testing.T) {
	t.Parallel()
	p := place{dir: t.TempDir()}
	store, leader := serving(t, p)
	check(t, os.Chtimes(filepath.Join(p.dir, ledgerFile), time.Time{}, time.Unix(1, 0)))
	same(t, "error", leader.Commit(t.Context(), arrivals(601, 601)), errTouched)
	leader, _, err := resume(t, store)
	check(t, err)
	check(t, leader.Commit(t.Context(), arrivals(601, 601)))
}

func TestALargeLedgerIsCheckedInTheBackground(t *testing.T) {
	t.Parallel()
	p := place{dir: t.TempDir()}
	store, leader := serving(t, p)
	check(t, leader.Commit(t.Context(), &Batch{Head: &Head{Position: 600}, Events: []Event{{ID: "e", Note: strings.Repeat("x", checkedAtOnceBytes)}}}))
	leader.Close()
	check(t, store.Close())
	check(t, zeroAt(filepath.Join(p.dir, ledgerFile), 0.5))
	store = p.open(t)
	<-store.Lost()
	_, _, err := resume(t, store)
	wantLost(t, err)
}

func TestOnlyAFolderThatNeverHadALedgerGetsANewOne(t *testing.T) {
	t.Parallel()
	for files, isNew := range map[string]bool{
		"": true, "notes.txt": true, witnessFile: true, witnessFile + " lock": true, // a first start, cut short at each step
		"lock": false, "lock ledger.db": false, "ledger.db-wal": false, // as format 1 leaves them, with no witness
	} {
		p := place{dir: t.TempDir()}
		for name := range strings.FieldsSeq(files) {
			check(t, createPrivate(filepath.Join(p.dir, name)))
		}
		if isNew {
			p.open(t)
			continue
		}
		_, err := p.tryOpen(t)
		wantLost(t, err)
	}
}

func TestTheWitnessKeepsItsFormat(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int64{
		"version 1\n00000000000000001973\n00000000000000001973\n": 1973,
		"version 1\n00000000000000002999\n00000000000000001999\n": 0,
		"\x00\x00\x00": 0,
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, witnessFile), []byte(text), 0o600))
		got, err := readWitness(dir)
		check(t, err)
		same(t, text, got, want)
	}
}

func noticesLostRows(t *testing.T, fresh func() place) {
	for script, acceptable := range map[string]bool{
		"DELETE FROM usher_requests":                                true,
		"DELETE FROM usher_requests WHERE position = 77":            true,
		`UPDATE usher_head SET head = '{"position": 599}'`:          true,
		"UPDATE usher_requests SET seats = '[{' WHERE position = 5": false,
		"DELETE FROM usher_head":                                    false,
		"DROP TABLE usher_requests":                                 false,
		"DROP TABLE usher_head":                                     false,
	} {
		p := fresh()
		store, leader := serving(t, p)
		p.exec(t, script)
		if script == "DELETE FROM usher_requests" && leader.Commit(t.Context(), arrivals(601, 601)) == nil {
			t.Error("a commit to an emptied table was acknowledged")
		}
		leader.Close()
		_, _, err := resume(t, store)
		wantLost(t, err)
		check(t, store.Close())

		if store, err = p.tryOpen(t); err == nil {
			_, _, err = resume(t, store)
			check(t, store.Close())
		}
		wantLost(t, err)

		what, err := p.acceptLoss(t)
		if !acceptable && p.url != "" {
			wantFault(t, err, "too little is left")
			continue
		}
		if err != nil || what == "" {
			t.Fatalf("accepting %s: %q, %v", script, what, err)
		}
		_, _, err = resume(t, p.open(t))
		check(t, err)
	}
}

func (p place) acceptLoss(t *testing.T) (string, error) {
	if p.url != "" {
		return AcceptLossInPostgres(t.Context(), p.url)
	}
	return AcceptLossInFolder(t.Context(), p.dir)
}

// As after a failover to a standby that lagged.
func followerNoticesALedgerThatWentBack(t *testing.T, p place) {
	p.hurried = false
	_, leader := serving(t, p)
	follower := p.open(t)
	_, err := follower.Lead(t.Context(), "")
	same(t, "error", err, ErrNotLeader)
	p.exec(t, `UPDATE usher_head SET head = '{"position": 500}'`)
	_, err = follower.Lead(t.Context(), "")
	wantLost(t, err)
	if leader.Commit(t.Context(), &Batch{}) == nil {
		t.Error("the leader goes on")
	}
}
