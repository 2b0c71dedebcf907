package spelling_test

import (
	"testing"

	"github.com/usher/usher/internal/spelling"
)

func TestClosestFindsSlipsButNotStrangers(t *testing.T) {
	known := []string{"id", "count", "capacity", "price_per_hour"}
	for name, want := range map[string]string{
		"cuont": "count", "Capacty": "capacity", "price": "price_per_hour", "capacity_gb": "capacity", "zone": "", "x": "", "": "",
	} {
		if got := spelling.Closest(known, name); got != want {
			t.Errorf("%q gave %q, want %q", name, got, want)
		}
	}
}
