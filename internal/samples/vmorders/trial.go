package vmorders

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/numeric"
)

// Trial is a cloud that has made one customer a promise for the long run.
type Trial struct {
	Hosts            int
	Load             float64 // the orders for each host, over the guide's
	MaxRejectedShare float64
	// The customer has the orders of these Accounts for these Plans.
	Accounts []int
	Plans    []string
	// Batch, if set, makes it save its orders up and place them together, so often.
	Batch time.Duration

	seed numeric.Seed
}

// NewTrial draws the cloud and its customer.
func NewTrial(seed numeric.Seed, maxRejectedShare float64) Trial {
	random := seed.Named("trial").Random()
	return Trial{
		Hosts: int(math.Round(4 * math.Pow(20, random.Float64()))), Load: 0.9 + 0.3*random.Float64(), MaxRejectedShare: maxRejectedShare,
		Accounts: [][]int{{9}, {6}, {2}, {1, 4}}[random.IntN(4)],
		Plans:    [][]string{{"Spot", "Small", "Medium", "Large"}, {"Medium", "Large"}, {"Spot", "Small", "Medium"}}[random.IntN(3)],
		Batch:    []time.Duration{0, 0, 2 * time.Hour}[random.IntN(3)],
		seed:     seed,
	}
}

// Read returns the trial's orders and its cluster file, as usher reads them.
func (t Trial) Read(ctx context.Context) (*workload.Trace, *workload.Scenario, error) {
	scenario, err := config.Parse("cluster.yaml", fmt.Appendf(nil,
		"nodes: [{name: host, count: %d, capacity: {cpu: 32, memory: 128}}]\ncustomers: [{name: promised, max_rejected_share: %g}]", t.Hosts, t.MaxRejectedShare))
	if err != nil {
		return nil, nil, err
	}
	first, _ := Span()
	text, id := bytes.NewBufferString("id,customer,type,cpu,memory,price_per_hour,arrival,lifetime\n"), 0
	for o := range Draw(t.seed.Named("orders").Random(), t.Load*float64(t.Hosts)/8) {
		customer, at := "other", o.At
		if slices.Contains(t.Accounts, o.Account) && slices.Contains(t.Plans, o.Name) {
			customer, at = "promised", at.Truncate(t.Batch)
		}
		id++
		fmt.Fprintf(text, "vm-%d,%s,%s,%d,%d,%g,%.0f,%.0f\n", id, customer, o.Name, o.CPUs, o.GiB, o.PricePerHour, at.Sub(first).Seconds(), o.End.Sub(o.At).Seconds())
	}
	trace, _, err := ingest.ReadFrom(ctx, "orders.csv", text, scenario, ingest.Options{})
	return trace, scenario, err
}
