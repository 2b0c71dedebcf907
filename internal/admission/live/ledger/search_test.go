package ledger

import "testing"

func findsTextAndACustomersEvictions(t *testing.T, fresh func() place) {
	store, batch := fresh().open(t), arrivals(1, 5)
	rows := batch.Arrived
	rows[0].ID, rows[1].JobName, rows[2].User = "50%_a", "x%_", "%_"
	for i, customer := range []string{`"a`, "b", `"a`, `"a`} {
		rows[i].Customer, rows[i].Status, rows[i].EvictionNumber = customer, Evicted, int64(4-i)
	}
	check(t, lead(t, store).Commit(t.Context(), batch))
	same(t, "rows with the text", positions(t, store, Filter{Text: "%_"}), []int64{1, 2, 3})
	same(t, "rows of exactly B", len(positions(t, store, Filter{Customer: "B"})), 0)
	same(t, "rows of B in any case", positions(t, store, Filter{Customer: "B", AnyCaseCustomer: true}), []int64{2})

	evicted, err := store.EvictedOf(t.Context(), `"A`, true, 3, 1)
	check(t, err)
	same(t, "own, all, listed and the latest's position",
		[]int64{evicted.Count, evicted.Among, int64(len(evicted.Latest)), evicted.Latest[0].Position}, []int64{2, 3, 1, 3})
}
