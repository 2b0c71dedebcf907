package terms_test

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/terms"
)

func TestCheckNamesThePromisesAndTheNodes(t *testing.T) {
	const each = "arrivals_per_hour: 30, mean_lifetime: 1h, demand: {cpu: 1}"
	for yaml, want := range map[string]string{
		"types: [{name: a, " + each + ", max_rejected_share: 0}]":                    "",
		"types: [{name: a, " + each + ", max_rejected_share: 0}]\nheadroom_nodes: 1": "promise to type a (at most 0% rejected in the long run) on 4 nodes; it takes at least 5 nodes",
		"types: [{name: a, " + each + ", max_rejected_share: 10%}, {name: b, " + each + ", max_rejected_share: 99%}, {name: c, " + each + ", max_rejected_share: {day: 20%}}]": "promises to type a (at most 10% rejected in the long run) and type c (at most 20% rejected each day) together on 4 nodes; it takes at least 7 nodes",
		"types: [{name: a, customer: c, " + each + "}, {name: b, customer: c, " + each + "}]\ncustomers: [{name: c, max_rejected_share: 25%}]":                                 "customer c (at most 25% rejected in the long run) on 4 nodes; it takes at least 6 nodes",
		"types: [{name: a, arrivals_per_hour: 0.1, mean_lifetime: 1h, demand: {cpu: 8}, count: 4, max_rejected_share: 50%}]\nheadroom_nodes: 2":                                "at least 6 nodes",
	} {
		got := ""
		if c := terms.Check(scenario(t, fourNodes+yaml)); c != nil {
			got = c.Cause() + "; " + c.Fix()
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngives %q", yaml, got)
		}
	}
}
