package history

import (
	"strconv"
	"testing"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
)

func TestTheWaitsOfTheBusiestCustomersAreShown(t *testing.T) {
	const customers = 3 * typesShown
	waits := account.NewWaits(nil)
	for i := range customers {
		for range i + 1 {
			waits.Drop(&cluster.Request{Type: &cluster.Name{Text: "cheap"}, Customer: &cluster.Name{Text: strconv.Itoa(i + 1)}})
		}
	}
	shown := BusiestWaits(waits)[1:]
	for i := range max(len(shown), typesShown) {
		if got := shown[i]; i >= typesShown || got.Customer != strconv.Itoa(customers-i) || got.Dropped != int64(customers-i) {
			t.Fatalf("got %+v", shown)
		}
	}
}
