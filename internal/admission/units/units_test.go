package units_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/units"
	"github.com/usher/usher/internal/fault"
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
	rapid.Check(t, func(t *rapid.T) {
		want := cluster.Amount(rapid.Int64Range(0, int64(cluster.MaxAmount)).Draw(t, "amount"))
		for _, rounding := range []units.Rounding{units.Up, units.Down} {
			if got, err := units.Amount("cpu", want.String(), rounding); got != want || err != nil {
				t.Fatalf("%v gave %v, %v", want, got, err)
			}
		}
	})
}

func TestDurations(t *testing.T) {
	const refused = -1
	for text, want := range map[string]cluster.Millis{
		"90": 90_000, "0.0005": 1, "0.00049": 0, "1e3": 1e6, "90m": 5_400_000, "1h 30min": 5_400_000, "1.5 Hours": 5_400_000,
		"01:30:00": 5_400_000, "PT1H30M": 5_400_000, "2d": 2 * cluster.Day, "1-00:00:01": cluster.Day + 1000, "2 days, 0:00:00.5": 2*cluster.Day + 500,
		"": refused, "-1": refused, "1:30": refused, "1h30": refused, "P1M": refused, "P": refused, "1e12": refused, "NaN": refused,
	} {
		if got, err := units.Duration(text); (want == refused) != fault.IsInput(err) || err == nil && got != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestDecimalMarks(t *testing.T) {
	for _, c := range []struct {
		mark       units.Mark
		text, want string
	}{
		{0, "0,085", "0.085"}, {0, "1.234,5", "1234.5"}, {0, "1,234.5Gi", "1234.5Gi"}, {0, "1 234,5", "1234.5"}, {0, "1'234'567", "1234567"},
		{0, "12,34,567", "1234567"}, {0, "1,234", ""}, {0, "1.234", ""},
		{units.Point, "1,234", "1234"}, {units.Point, "0,5", ""}, {units.Comma, "1.234", "1234"}, {units.Comma, "1,234", "1.234"}, {units.Comma, "0.5", ""},
	} {
		if got, err := c.mark.Plain(c.text, ""); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q with mark %d gave %q, %v", c.text, c.mark, got, err)
		}
	}
}

func TestDates(t *testing.T) {
	want := cluster.Millis(time.Date(2024, 1, 31, 13, 30, 0, 0, time.UTC).UnixMilli())
	for _, text := range []string{
		"2024-01-31T13:30:00Z", "2024-01-31 13:30", "2024-01-31T14:30:00+01:00", "2024-01-31 08:30:00 -0500 EST", "2024-01-31 13:29:59.9996 UTC",
		"2024/1/31 1:30 pm", "31.01.2024 13:30:00", "31/01/2024, 13:30", "1/31/24 1:30:00\u202fPM", "Jan 31st, 2024 at 1:30 PM", "31-Jan-24 13:30",
		"Wed, 31 Jan 2024 13:30:00 GMT", "Wed Jan 31 13:30:00 UTC 2024", "20240131T133000Z", "2024-01-31 19:00:00+05:30", "31/Jan/2024:13:30:00 +0000",
	} {
		if got, err := new(units.Calendar).Instant(text); got != want || err != nil {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"01/02/2024", "24/01/05", "2024-02-30", "2024-01-31 25:00", "2024-01-31 07:30 CST", "13:30:00", "1900-01-01", ""} {
		if got, err := new(units.Calendar).Instant(text); !fault.IsInput(err) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	chicago, err := time.LoadLocation("America/Chicago")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"2024-01-31 07:30 CST", "2024-01-31 07:30:00"} {
		if got, err := (&units.Calendar{Zone: chicago}).Instant(text); got != want || err != nil {
			t.Errorf("%q in Chicago gave %v, %v", text, got, err)
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"1.234,5 €", "64Gi", "1-02:03:04", "PT1H", "Wed Jan 31 1:30:00 pm +01:00 2024", "31.01.24"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		number, _ := units.CutCurrency(text)
		number, _ = units.MarkOf(number).Plain(number, "")
		amount, _ := units.Amount("memory", number, units.Up)
		lower, err := units.Amount("memory", number, units.Down)
		span, _ := units.Duration(number)
		instant, _ := (&units.Calendar{Order: units.OrderOf(text)}).Instant(text)
		if err == nil && amount != 0 && amount-lower > 1 || lower < 0 || amount > cluster.MaxAmount || min(span, instant) < 0 || max(span, instant) > units.MaxTime {
			t.Fatalf("%q gave %v to %v, %v and %v", text, lower, amount, span, instant)
		}
	})
}
