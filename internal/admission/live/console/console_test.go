package console

import (
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
)

// friday is two days before Berlin's clocks go forward.
func friday(t testing.TB) time.Time {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return time.Date(2026, time.March, 27, 15, 30, 0, 0, berlin)
}

func TestComingTimes(t *testing.T) {
	now := friday(t)
	for text, want := range map[string]string{
		"Sunday 18:00": "03-29 18:00 CEST", "sun at 6 PM": "03-29 18:00 CEST", "Sunday 18:00 UTC": "03-29 18:00 UTC",
		"Friday 16:00": "03-27 16:00 CET", "Friday 15:00": "04-03 15:00 CEST", "Sat 24:00": "03-29 00:00 CET",
		"9:15": "03-28 09:15 CET", "12am": "03-28 00:00 CET", "today 9:00": "03-27 09:00 CET", "tomorrow 6:30pm": "03-28 18:30 CET",
		"now": "03-27 15:30 CET", "in 90m": "03-27 17:00 CET", "2026-04-01 08:00": "04-01 08:00 CEST", "2026-04-01T08:00:00Z": "04-01 10:00 CEST",
	} {
		if at, err := Coming(text, now, now); err != nil || at.Format("01-02 15:04 MST") != want {
			t.Errorf("%s: got %v, %v; want %s", text, at, err, want)
		}
	}
	for _, text := range []string{"", "18", "Sunday", "Sunday 6", "next Sunday 18:00", "s 18:00", "25:00", "13pm", "18:00:00", "01/02/2027 18:00"} {
		if at, err := Coming(text, now, now); !fault.IsInput(err) {
			t.Errorf("%q was read as %v", text, at)
		}
	}
}

func TestAnEndFollowsItsStart(t *testing.T) {
	now := friday(t)
	start := now.AddDate(0, 0, 3)
	for text, want := range map[string]string{"22:00": "03-30 22:00", "2:00": "03-31 02:00", "4h": "03-30 19:30", "Sunday 1:00": "04-05 01:00"} {
		if at, err := Coming(text, now, start); err != nil || at.Format("01-02 15:04") != want {
			t.Errorf("%s: got %v, %v; want %s", text, at, err, want)
		}
	}
}

func FuzzTimes(f *testing.F) {
	for _, seed := range []string{"Sunday 18:00", "tomorrow 6pm utc", "+4h", "2h ago", "2026-03-08 18:00"} {
		f.Add(seed)
	}
	now := friday(f)
	f.Fuzz(func(t *testing.T, text string) {
		coming, comingErr := Coming(text, now, now)
		past, pastErr := Past(text, now)
		if coming.IsZero() != fault.IsInput(comingErr) || past.IsZero() != fault.IsInput(pastErr) {
			t.Errorf("got %v, %v and %v, %v", coming, comingErr, past, pastErr)
		}
	})
}

func TestNoTextSteersTheTerminal(t *testing.T) {
	const x = "\x1b[2J"
	amounts := ledger.Amounts{x: 1}
	request := view.Request{ID: x, Status: ledger.Admitted, Nodes: []string{x}, Reasons: []string{x}, Type: x, Customer: x, Demand: amounts, Shadow: x}
	for _, text := range []string{
		Request(request), Requests(view.RequestPage{Requests: []view.Request{request}, Next: x}),
		Nodes(view.NodePage{Nodes: []view.Node{{Name: x, Pool: x, Capacity: amounts}}}),
		Status(view.Overview{Status: view.Status{Capacity: amounts, Training: view.Training{LastOutcome: x}}, Promises: []view.Promise{{Customer: x}}}),
		Policies(view.Policies{Live: view.Policy{Words: x}, History: []view.Switch{{Why: x}}}),
		Events(view.EventList{Events: []view.Event{{ID: x, Type: x, Note: x}}}),
	} {
		if strings.Contains(text, "\x1b") || !strings.Contains(text, "[2J") {
			t.Errorf("got %q", text)
		}
	}
}

func TestNoStartIsGivenAfterPatienceEnds(t *testing.T) {
	at := func(hours int) time.Time { return friday(t).Add(time.Duration(hours) * time.Hour) }
	r := view.Request{Status: ledger.Waiting, Start: view.Start{ExpectedStart: at(2), LatestStart: at(4)}}
	for givesUpAt, want := range map[time.Time]string{
		{}:    "nine times in ten by " + moment(at(4)),
		at(4): "nine times in ten by " + moment(at(4)),
		at(3): moment(at(2)) + ", but may still be waiting when it gives up, " + moment(at(3)),
		at(1): "not expected to start before it gives up, " + moment(at(1)),
	} {
		r.GivesUpAt = givesUpAt
		if got := Verdict(r, false); !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}
