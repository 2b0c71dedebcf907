package beacon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/usher/usher/client"
	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/loadindex"
	"github.com/usher/usher/internal/seating/wire"
)

func host(speed, tasksPerCore float64) wire.Report {
	r := wire.Report{Cores: 4, MemoryBytes: 16 << 30, Speed: speed}
	for tap := range r.Window {
		r.Window[tap][loadindex.RunQueue], r.Window[tap][loadindex.CPUBusy] = tasksPerCore, min(tasksPerCore, 1)
	}
	return r
}

func TestIndexesOfSeparateAgentsCompare(t *testing.T) {
	fast, usual, slow, busy := Prior().Index(host(2, 0)), Prior().Index(host(1, 0)), Prior().Index(host(0.5, 0)), Prior().Index(host(1, 4))
	if !(fast < usual && math.Abs(usual-1) < 1e-9 && usual < slow && slow < busy) {
		t.Errorf("fast %g, usual %g, slow %g, busy %g", fast, usual, slow, busy)
	}
}

func TestUsesWhatWasLearnedOfThisHost(t *testing.T) {
	learned := loadindex.NewModel(0)
	learned.Hosts["here"] = &loadindex.Traits{Pace: -0.5}
	index, _ := json.Marshal(learned)
	path := filepath.Join(t.TempDir(), "model.json")
	if err := os.WriteFile(path, []byte(`{"version": 1, "reference_speed": 1, "policies": {}, "index": `+string(index)+`}`), 0o600); err != nil {
		t.Fatal(err)
	}
	model, err := LoadModel(path, "here")
	if err != nil {
		t.Fatal(err)
	}
	if got := model.Index(host(1, 0)); got < 1.2 {
		t.Errorf("a host known to be slow has the index %g", got)
	}
	if _, err := LoadModel("beacon.go", "here"); !errors.Is(err, balance.ErrDamaged) {
		t.Errorf("another kind of file gave %v", err)
	}
}

// run answers reports with the statuses in turn, and stops the beacon after the last.
func run(t *testing.T, statuses ...int) (log string, err error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Index float64 }
		if err := json.NewDecoder(r.Body).Decode(&body); err == nil && (!(body.Index > 0) || r.URL.Path != "/v1/nodes/n1/load") {
			t.Errorf("%s was sent %v", r.URL.Path, body)
		}
		if call := int(calls.Add(1)); call <= len(statuses) {
			w.WriteHeader(statuses[call-1])
		} else {
			cancel()
		}
	}))
	defer server.Close()
	c, _ := client.New(server.URL, client.Options{})
	var lines bytes.Buffer
	b := Beacon{Client: c, Node: "n1", Model: Prior(), Every: 300 * time.Millisecond, Logger: slog.New(slog.NewTextHandler(&lines, nil))}
	err = b.Run(ctx)
	return lines.String(), err
}

func TestRidesOutAServiceThatIsAway(t *testing.T) {
	log, err := run(t, 503, 404, 204, 401, 204)
	if err != nil || !strings.Contains(log, "cannot report") || !strings.Contains(log, "msg=reporting") {
		t.Errorf("got %v, with the log\n%s", err, log)
	}
}

func TestStopsWhereTheTokenIsWrongFromTheStart(t *testing.T) {
	_, err := run(t, 401, 401, 401)
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.StatusCode != http.StatusUnauthorized {
		t.Errorf("got %v", err)
	}
}
