package e2e

import (
	"net/http"
	"testing"
	"time"
)

// survivesOutage runs load while the ledger fails, and again once it is mended, with no restart.
func survivesOutage(t *testing.T, s *site, r *replica, fail func(*load), mend func()) {
	l := newLoad(t)
	l.during(r, func() {
		l.awaitMore(&l.answered, 100)
		fail(l)
		l.awaitMore(&l.unavailable, loadClients)
	})
	// For long enough that it tries to lead again a few times.
	for range 20 {
		status := call(http.MethodPut, r.url+"/v1/requests/refused", `{"type":"vm","demand":{"cpu":1}}`, new(request))
		if status != http.StatusServiceUnavailable {
			t.Fatalf("an order during the outage got %d", status)
		}
		time.Sleep(40 * time.Millisecond)
	}
	if status := call(http.MethodGet, r.url+"/readyz", "", new(struct{})); status != http.StatusServiceUnavailable {
		t.Errorf("/readyz during the outage got %d", status)
	}
	mend()
	r.awaitAnswers()
	l.audit(r)
	l.during(r, func() { l.awaitMore(&l.answered, 100) })
	if n := l.unanswered.Load(); n > 0 {
		t.Errorf("%d calls got no answer, not even 503", n)
	}

	// What it remembers must be in the ledger too.
	r.kill()
	r = s.start()
	l.audit(r)
	l.compareListing(r, "")
}

func TestSurvivesAbsentDatabase(t *testing.T) {
	s := newSite(t, "postgres", loadNodes, loadCPU)
	survivesOutage(t, s, s.start(), func(*load) { s.postgres.Stop() }, s.postgres.Restart)
}
