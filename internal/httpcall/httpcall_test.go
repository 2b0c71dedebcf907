package httpcall

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// scripted serves one handler after another, and then the last again.
func scripted(t *testing.T, script ...http.HandlerFunc) (*Caller, *atomic.Int64) {
	t.Helper()
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		script[min(int(calls.Add(1)), len(script))-1](w, r)
	}))
	t.Cleanup(server.Close)
	caller, err := New(server.URL, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	return caller, &calls
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, `{"detail": "the cause"}`, code)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func cutShort(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	_, _ = io.WriteString(w, "12")
}

func echo(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }

func TestSendsTheSameBodyUntilItIsAnswered(t *testing.T) {
	caller, calls := scripted(t, status(503), hangUp, cutShort, echo)
	if got, err := Do[int](t.Context(), caller, WithJSON(To(http.MethodPut, "a"), 7)); got != 7 || err != nil || calls.Load() != 4 {
		t.Errorf("got %d, %v after %d calls", got, err, calls.Load())
	}
}

func TestSomeFailuresAreFinal(t *testing.T) {
	for name, c := range map[string]struct {
		method string
		first  http.HandlerFunc
	}{
		"a conflict": {http.MethodPut, status(409)}, "a redirect": {http.MethodDelete, status(301)},
		"a POST that may have worked": {http.MethodPost, status(503)}, "a POST with no answer": {http.MethodPost, hangUp},
		"a transfer that has begun": {http.MethodGet, cutShort},
	} {
		caller, calls := scripted(t, c.first, echo)
		if err := caller.Copy(t.Context(), To(c.method, "a"), io.Discard); err == nil || calls.Load() != 1 {
			t.Errorf("%s: got %v after %d calls", name, err, calls.Load())
		}
	}
}

func TestGivingUpKeepsBothCauses(t *testing.T) {
	caller, _ := scripted(t, status(503))
	ctx, cancel := context.WithCancel(t.Context())
	caller.Retrying = func(error) { cancel() }
	_, err := Do[int](ctx, caller, To(http.MethodGet, "a"))
	if answer, ok := errors.AsType[*Error](err); !ok || *answer != (Error{503, "the cause"}) || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRefusesAddressesWithoutEchoingSecrets(t *testing.T) {
	for _, server := range []string{"", "ftp://host", "http://me:secret@host", "http://host?x=1", "host:port"} {
		if _, err := New(server, "", nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", server, err)
		}
	}
}
