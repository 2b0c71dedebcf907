package api

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/textfile"
)

func (rt *router) routeHistory() {
	register(rt, route{
		pattern: "GET /v1/status", name: "get-status", role: readRole,
		summary: "Get the state of the service at a glance",
	}, withoutInput(rt.service.Status))
	register(rt, route{
		pattern: "GET /v1/overview", name: "get-overview", role: readRole,
		summary: "Get revenue, arrivals and forecasts by hour",
	}, rt.overview)

	trace := map[string]*huma.MediaType{csvType: {Schema: &huma.Schema{Type: huma.TypeString}}}
	register(rt, route{
		pattern: "GET /v1/history", name: "export-history", role: readRole, pace: bulk, status: http.StatusOK,
		summary: "Export the history as a trace that backtest reads",
	}, rt.exportHistory).Responses["200"].Content = trace
	register(rt, route{
		pattern: "POST /v1/history", name: "import-history", role: adminRole, pace: bulk,
		summary: "Import a past trace, plain or gzip, as a head start",
	}, rt.importHistory).RequestBody = &huma.RequestBody{Required: true, Content: trace}
}

type overviewInput struct {
	Hours      int `query:"hours" default:"48" minimum:"1" doc:"How far to look back."`
	HoursAhead int `query:"hours_ahead" default:"24" minimum:"1" doc:"How far to forecast; 744 at most."`
}

func (rt *router) overview(ctx context.Context, in *overviewInput) (*reply[view.Overview], error) {
	return answer(rt.service.OverviewAhead(ctx, in.Hours, in.HoursAhead))
}

type exportInput struct {
	Since        string `query:"since" doc:"Leave out what arrived before this time."`
	AdmittedOnly bool   `query:"admitted_only" doc:"Leave out rejected requests, whose lifetimes are estimates."`
}

func (rt *router) exportHistory(ctx context.Context, in *exportInput) (*huma.StreamResponse, error) {
	since, err := parseInstant("since", in.Since)
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		stream.SetHeader("Content-Type", csvType+"; charset=utf-8")
		w := stream.BodyWriter().(*recorder)
		err := history.Export(ctx, rt.store, w, history.ExportOptions{Since: since, AdmittedOnly: in.AdmittedOnly})
		if err == nil {
			return
		}
		rt.log.Warn("an export failed", "error", err)
		if w.status != 0 {
			panic(http.ErrAbortHandler) // so that a part cannot pass for the whole
		}
		writeProblem(w, http.StatusServiceUnavailable, "the ledger cannot be read; try again")
	}}, err
}

type imported struct {
	Requests int      `json:"requests"`
	Notices  []string `json:"notices" doc:"What was skipped, ignored or assumed."`
}

func (rt *router) importHistory(ctx context.Context, in *bodyInput) (*reply[imported], error) {
	trace, notices, err := readTrace(ctx, in.r.Body, rt.service.Scenario(), MaxTraceBytes)
	if err != nil {
		return nil, err
	}
	rows, err := rt.service.Import(ctx, trace)
	return answer(imported{rows, append([]string{}, notices...)}, err)
}

// readTrace refuses a trace that unpacks to more than maxBytes.
func readTrace(ctx context.Context, body io.Reader, s *workload.Scenario, maxBytes int64) (*workload.Trace, []string, error) {
	const name = "the trace"
	sent := &watchedReader{Reader: body}
	text, err := textfile.New(name, sent)
	unpacked := &watchedReader{Reader: http.MaxBytesReader(nil, io.NopCloser(text), maxBytes)}
	var trace *workload.Trace
	var summary reading.Summary
	if err == nil {
		trace, summary, err = ingest.ReadFrom(ctx, name, unpacked, s, ingest.Options{})
	}
	if _, over := errors.AsType[*http.MaxBytesError](unpacked.err); over {
		return nil, nil, unreadable(unpacked.err)
	}
	if sent.err != nil {
		return nil, nil, unreadable(sent.err)
	}
	return trace, summary.Lines(), err
}

// A watchedReader keeps its error, which the readers of files would put down to the file.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}
