package terms_test

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
)

const counted = fourNodes + "types: [{name: a, demand: {cpu: 1}, max_rejected_share: {day: 50%}, rejection_penalty: 2, customer: c}]\n" +
	"customers: [{name: c, rejection_penalty: 1, max_rejected_share: 10%}]"

func countThreeDays(s *workload.Scenario) *terms.Keeper {
	k := terms.New(s, terms.Dated)
	for day, verdicts := range [][]cluster.Verdict{{cluster.Admitted, cluster.Refused}, {}, {cluster.Admitted, cluster.NoRoom, cluster.TooLarge, cluster.NoRoom}} {
		for _, v := range verdicts {
			k.Count(cluster.Millis(day)*cluster.Day, place.New(s.Cluster, place.FirstFit), &s.Types[0].Request, v)
		}
	}
	return k
}

func TestEveryRejectionCountsAndPenaltiesAddUp(t *testing.T) {
	o := countThreeDays(scenario(t, counted)).Outcome()
	want := terms.Record{Counts: terms.Counts{Requests: 6, Rejected: 4}, Windows: 2, Kept: 1, WorstShare: 0.75}
	if kept, all := o.Windows(); o.Promises[1].Record != want || o.Penalties != 12 || kept != 1 || all != 3 {
		t.Errorf("%+v", o)
	}
}

func TestStoredStateOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/state-v1.json")
	var state terms.State
	if err != nil || json.Unmarshal(data, &state) != nil {
		t.Fatal("cannot read the fixture: ", err)
	}
	// The type's share has changed since, it has a new promise, and the customer's has gone.
	k := terms.New(scenario(t, fourNodes+"types: [{name: a, demand: {cpu: 1}, max_rejected_share: {day: 80%, week: 5%}}]"), terms.Dated)
	if err := k.Restore(state); err != nil {
		t.Fatal(err)
	}
	if got := k.Standings(2*cluster.Day + 1); got[0].Share != 0.75 || !got[0].Kept || got[1].Requests != 0 || k.Penalties() != 12 {
		t.Errorf("%+v", got)
	}
	if got := k.State(); got.Totals != state.Totals || !reflect.DeepEqual(got.Parties[0], state.Parties[1]) || k.Standings(0)[0].KeptNodes != 0.5 {
		t.Errorf("it would store %+v", got)
	}
	if got := k.Standings(3 * cluster.Day)[0]; got.Requests != 0 {
		t.Errorf("the next day starts with %+v", got)
	}
	if k.Restore(terms.State{Version: 2}) == nil {
		t.Error("a newer version was taken up")
	}
}

func TestChangesAddUpToTheState(t *testing.T) {
	s := scenario(t, counted)
	k, restored := countThreeDays(s), terms.New(s, terms.Dated)
	if err := restored.Restore(k.Changes()); err != nil || len(k.Changes().Parties) > 0 {
		t.Fatal("changes were given twice, or: ", err)
	}
	for _, keeper := range []*terms.Keeper{k, restored} {
		keeper.Count(2*cluster.Day, place.New(s.Cluster, place.FirstFit), &s.Types[0].Request, cluster.NoRoom)
	}
	if !reflect.DeepEqual(k.State(), restored.State()) {
		t.Errorf("%+v\n%+v", k.State(), restored.State())
	}
}
