package api

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"math/big"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/testrun"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.json")

func TestTheOpenAPIDocumentIsCurrent(t *testing.T) {
	const path = "../../../../docs/openapi.json"
	served := startReplica(t).call("GET /openapi.json", "").is(200).body
	if *update {
		if err := os.WriteFile(path, []byte(served), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if kept, err := os.ReadFile(path); err != nil || string(kept) != served {
		t.Errorf("docs/openapi.json is out of date (%v); run go test ./internal/admission/live/api -run OpenAPI -update", err)
	}
}

func TestDemandRoundsUpAndCapacityDown(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		number := rapid.StringMatching(`(0|[1-9][0-9]{0,6})\.[0-9]{1,20}`).Draw(t, "number")
		sent, orderErr := decode[order](strings.NewReader(fmt.Sprintf(`{"demand": {"cpu": %s}}`, number)))
		shape, nodeErr := decode[newNode](strings.NewReader(fmt.Sprintf(`{"capacity": {"cpu": %q}}`, number)))
		if orderErr != nil || nodeErr != nil {
			t.Fatal(orderErr, nodeErr)
		}
		exact, _ := new(big.Rat).SetString(number)
		against := func(a cluster.Amount) int { return big.NewRat(int64(a), int64(cluster.Unit)).Cmp(exact) }
		demand, capacity := sent.Demand["cpu"], shape.Capacity["cpu"]
		if against(demand) < 0 || against(demand-1) >= 0 || against(capacity) > 0 || against(capacity+1) <= 0 {
			t.Fatalf("%s is a demand of %v and a capacity of %v", number, demand, capacity)
		}
	})
}

func errorOf[T any](_ T, err error) error { return err }

// FuzzBodies checks that whatever a body holds is taken, or refused as the caller's mistake.
func FuzzBodies(f *testing.F) {
	for _, seed := range []string{
		`{"type": "a", "demand": {"cpu": "500m", "memory": 1e-3}, "price_per_hour": 1, "count": 2, "placement": "fastest"}`,
		`{"selector": {"zone": "a|b"}, "patience": "1h30m", "expires_after": 5, "declared_lifetime": null}`,
		`{"pool": "p", "capacity": {"gpu": 8}, "devices": ["gpu"], "labels": {"a": "b"}}`,
		`{"from": "2030-01-31T18:00:00Z", "to": "31 Jan 2030 10pm", "factor": 3}`,
		`{"state": "open"}`, `{"index": 1}`, `{"version": 1}`, `{"demand": {"cpu": [[]]}}`,
	} {
		f.Add([]byte(seed))
	}
	rt := &router{log: slog.New(slog.DiscardHandler)}
	f.Fuzz(func(t *testing.T, text []byte) {
		body := func() *bytes.Reader { return bytes.NewReader(text) }
		sent, orderErr := decode[order](body())
		for _, err := range []error{
			orderErr, errorOf(decode[resize](body())), errorOf(decode[newNode](body())), errorOf(decode[stateChange](body())),
			errorOf(decode[loadReport](body())), errorOf(decode[pin](body())), errorOf(decode[announcement](body())),
		} {
			if err != nil && rt.problem(err).GetStatus()/100 != 4 {
				t.Errorf("%v is not put down to the caller", err)
			}
		}
		for _, amount := range sent.Demand {
			if amount < 0 || amount > cluster.MaxAmount {
				t.Errorf("it took a demand of %d", amount)
			}
		}
	})
}
