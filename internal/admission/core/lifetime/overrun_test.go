package lifetime

import (
	"strconv"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
)

const second, minute, hour = cluster.Second, cluster.Minute, cluster.Hour

func request(customer string, declared cluster.Millis) *cluster.Request {
	return &cluster.Request{Type: &cluster.Name{Text: "job"}, Customer: &cluster.Name{Text: customer}, DeclaredLifetime: declared}
}

// A history runs one request after another.
type history struct {
	Predictor
	now cluster.Millis
}

func (h *history) run(times int, r *cluster.Request, lifetime cluster.Millis) {
	for range times {
		h.Started(0, r, h.now)
		h.now += lifetime
		h.Ended(0, h.now)
	}
}

func (h *history) wantStretch(t *testing.T, r *cluster.Request, least, most float64) {
	t.Helper()
	if got := h.Stretch(h.now, r, 0.9); got < least || got > most {
		t.Errorf("%s declaring %d ms is stretched %g times; want %g to %g", r.Customer.Text, r.DeclaredLifetime, got, least, most)
	}
}

func TestDeclarationsThatHoldStayBesideALiar(t *testing.T) {
	var h history
	for name, lifetime := range map[string]cluster.Millis{"loose": minute, "exact": hour, "killed at its limit": hour + minute} {
		r := request(name, hour)
		h.run(20, r, lifetime)
		h.run(20, request("liar", hour), 10*hour)
		if h.Correct(h.now, h.now, r) != r {
			t.Errorf("%s is corrected", name)
		}
		h.wantStretch(t, r, 1, 1)
	}
	h.wantStretch(t, request("liar", hour), 10, 12)
	h.wantStretch(t, request("liar", minute), 10, 12)
}

func TestARunningRequestCountsOnceItIsOverdue(t *testing.T) {
	var h history
	r := request("liar", second)
	h.Started(0, r, 0)
	h.Started(0, r, hour) // it has only moved
	h.now = second
	h.wantStretch(t, r, 1, 1)
	h.now = hour
	h.wantStretch(t, r, 3600, 4400)
}

func TestTrustIsLostQuicklyAndWonBack(t *testing.T) {
	var h history
	r := request("acme", hour)
	h.run(1000, r, hour)
	h.run(2, r, 10*hour)
	h.wantStretch(t, r, 10, 12)
	h.run(40, r, hour)
	h.wantStretch(t, r, 1, 1)
}

func TestFreshNamesEscapeNothingAndFillNoMemory(t *testing.T) {
	var h history
	for i := range 2 * generationSize {
		h.run(1, request(strconv.Itoa(i), second), 3*second)
	}
	h.wantStretch(t, request("another", second), 3, 3.6)
	h.wantStretch(t, request("another", hour), 1, 1)
	if records := len(h.overruns.records.recent) + len(h.overruns.records.older); records > 2*generationSize || h.due.NextAt() < cluster.Forever {
		t.Errorf("it keeps %d records, and a run that is due at %d", records, h.due.NextAt())
	}
}

func TestExtremeDeclarationsDoNotOverflow(t *testing.T) {
	var h history
	h.run(1, request("liar", 1), cluster.Forever/2)
	if got := h.Correct(h.now, h.now, request("liar", cluster.Forever)).DeclaredLifetime; got != cluster.Forever {
		t.Errorf("for ever is corrected to %d", got)
	}
}
