package spelling

import (
	"strings"
	"testing"
)

func TestNamesResolveByLetterCaseAlone(t *testing.T) {
	var names Names
	for _, name := range []string{"Müller", "rack1-11", "hv", "HV", "hv"} {
		names.Add(name)
	}
	for typed, want := range map[string]string{"MÜLLER": "Müller", "Rack1-11": "rack1-11", "rack11-1": "rack11-1", "HV": "HV", "": ""} {
		if got, err := names.Resolve("node", typed); got != want || err != nil {
			t.Errorf("%q: got %q, %v", typed, got, err)
		}
	}
	if _, err := names.Resolve("node", "Hv"); err == nil || !strings.Contains(err.Error(), "any of hv, HV,") {
		t.Errorf("got %v", err)
	}
}

func TestAShareIsNeverRoundedOntoItsLimitOrToNothing(t *testing.T) {
	for _, c := range []struct {
		share, limit float64
		want         string
	}{
		{0, 0, "0.0%"}, {1, 0, "100.0%"}, {0.0004, 0, "0.04%"}, {0.99996, 0, "99.996%"}, {1.5, 0, "150.0%"},
		{0.0004, 0.0004, "0.04%"}, {0.0006, 0.0004, "0.06%"}, {0.000401, 0.0004, "0.0401%"}, {0.0125, 0.0125, "1.25%"},
		{0.0104, 0.01, "1.04%"}, {0.010001, 0.01, "1.0001%"}, {0.00996, 0.01, "1.0%"}, {0.1 + 0.2, 0.3, "30.0%"},
	} {
		if got := PercentAgainst(c.share, c.limit); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
