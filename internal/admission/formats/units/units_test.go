package units_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/testrun"
)

func TestAmounts(t *testing.T) {
	for _, c := range []struct{ resource, text, want string }{
		{"cpu", "500m", "0.5"}, {"cpu", "2 cores", "2"}, {"cpu", "1e2", "100"}, {"cpu", "010", "10"}, {"cpu", "1e-12", "0.0000000625"},
		{"memory", "64", "64"}, {"memory", "64Gi", "64"}, {"Memory", "65536 MiB", "64"}, {"disk", "1Ti", "1024"},
		{"memory", "1.073741824G", "1"}, {"vram", "512Mi", "0.5"}, {"pods", "1k", "1000"},
		{"cpu", "", ""}, {"cpu", "-1", ""}, {"cpu", "Inf", ""}, {"cpu", "1Gi", ""}, {"cpu", "1e9", ""}, {"cpu", "1e9999", ""},
		{"cpu", "0x10", ""}, {"memory", "512m", ""}, {"memory", "2 cores", ""},
	} {
		got, err := units.Amount(c.resource, c.text, units.Up)
		if (c.want == "") != fault.IsInput(err) || err == nil && got.String() != c.want {
			t.Errorf("%s %q gave %v, %v; want %q", c.resource, c.text, got, err, c.want)
		}
	}
}

func TestAmountsReadBackExactly(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		want := cluster.Amount(rapid.Int64Range(0, int64(cluster.MaxAmount)).Draw(t, "amount"))
		for _, rounding := range []units.Rounding{units.Up, units.Down} {
			if got, err := units.Amount("cpu", want.String(), rounding); got != want || err != nil {
				t.Fatalf("%v gave %v, %v", want, got, err)
			}
		}
	})
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"1.234,5 €", "64Gi", "1-02:03:04", "PT1H", "Wed Jan 31 1:30:00 pm +01:00 2024", "31.01.24"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		number, _ := notation.CutCurrency(text)
		number, _ = notation.MarkOf(number).Plain(number, "")
		amount, _ := units.Amount("memory", number, units.Up)
		lower, err := units.Amount("memory", number, units.Down)
		span, _ := units.Duration(number)
		instant, _ := (&units.Calendar{Order: notation.OrderOf(text)}).Instant(text)
		if err == nil && amount != 0 && amount-lower > 1 || lower < 0 || amount > cluster.MaxAmount || min(span, instant) < 0 || max(span, instant) > units.MaxTime {
			t.Fatalf("%q gave %v to %v, %v and %v", text, lower, amount, span, instant)
		}
	})
}
