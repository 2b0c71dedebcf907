package service

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
)

// onFormat1 returns a rig, not yet running, on the fixture as the script has changed it.
func onFormat1(t *testing.T, script string) *rig {
	const writtenAt = 1_798_221_446_188
	r := &rig{t: t, ctx: t.Context(), dir: t.TempDir()}
	r.options.Scenario = scenarioOf(t, string(must(os.ReadFile("testdata/ledger-v1.yaml"))))
	r.clock.Store(writtenAt)
	db := must(sql.Open("sqlite", filepath.Join(r.dir, "ledger.db")))
	defer db.Close()
	must(db.Exec(string(must(os.ReadFile("testdata/ledger-v1.sql"))) + script))
	t.Cleanup(func() { r.stop() })
	return r
}

func TestGoesOnFromALedgerOfFormat1(t *testing.T) {
	r := onFormat1(t, "")
	must(0, r.run())
	if p := must(r.Policies(r.ctx)); p.Live.Version != 2 || !p.Pinned || !strings.Contains(p.Live.Words, "under 50% of the cluster") {
		t.Errorf("the policy is %+v", p)
	}
	runs := r.expect("runs", catalog.Order{Type: "dear", Customer: "acme", Count: 4, ExpiresAfter: 2 * cluster.Hour}, ledger.Admitted)
	if !slices.Equal(runs.Nodes, []string{"node-0", "node-0", "extra", "extra"}) || must(r.Node(r.ctx, "node-1")).State != ledger.Cordoned {
		t.Errorf("it runs on %v, of %+v", runs.Nodes, must(r.Nodes(r.ctx, inventory.Query{})))
	}
	if shadow := must(r.Request(r.ctx, "shadowed", 0)).Shadow; shadow != "admitted" {
		t.Errorf("the verdict from shadow mode is %q", shadow)
	}
	o := must(r.Overview(r.ctx, 3))
	if len(o.Promises) != 2 || o.Penalties != 0.25 || slices.ContainsFunc(o.Promises, func(p view.Promise) bool { return p.Requests != 2 || p.Rejected != 1 }) {
		t.Errorf("the promises are %+v, and the penalties %v", o.Promises, o.Penalties)
	}
	if events := must(r.Events(r.ctx)); len(events) != 1 || events[0].Factor != 3 || o.Types[0].Arrivals[0] == 0 {
		t.Errorf("the events are %+v, and the history %+v", events, o.Types)
	}
	r.pass(2 * cluster.Hour)
	if runs, waits := r.statusOf("runs"), r.statusOf("waits"); runs != ledger.Released || waits != ledger.Admitted {
		t.Errorf("after two hours they are %s and %s", runs, waits)
	}
}

func TestRefusesAccountsOfANewerVersion(t *testing.T) {
	err := onFormat1(t, `UPDATE usher_accounts SET state = '{"version":2}'`).run()
	if !fault.IsInput(err) || !strings.Contains(err.Error(), "run a newer one") {
		t.Errorf("got %v", err)
	}
}
