package cluster_test

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/testrun"
)

func TestAmountsSurviveJSONExactly(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		want := cluster.Amount(rapid.Int64Range(0, int64(cluster.MaxTotal)).Draw(t, "amount"))
		text, _ := json.Marshal(want)
		var got cluster.Amount
		if err := json.Unmarshal(text, &got); err != nil || got != want {
			t.Fatalf("%d became %s and then %d: %v", want, text, got, err)
		}
	})
}

func TestJSONAmountsAreNeverRounded(t *testing.T) {
	for text, want := range map[string]cluster.Amount{"29.26": 2926 * cluster.Unit / 100, "1e3": 1000 * cluster.Unit, "0e999999999": 0} {
		got := cluster.Amount(-1)
		if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
			t.Errorf("%s gave %s, %v", text, got, err)
		}
	}
	for _, text := range []string{"-1", "0.00000001", "1e12", "1e-999999999", "1e999999999", `"2"`, "null", "[1]"} {
		var got cluster.Amount
		if err := json.Unmarshal([]byte(text), &got); err == nil {
			t.Errorf("%s gave %s", text, got)
		}
	}
}
