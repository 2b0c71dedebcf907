package api

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

const (
	routeKey    = "route"
	tokenScheme = "token"
	jsonType    = "application/json"
	csvType     = "text/csv"
)

// A route says who may call an operation, and how it is documented.
type route struct {
	pattern, name, summary string
	role                   role
	pace                   pace
	// body is documented here but read by decode: huma would decode it twice, and round its numbers.
	body reflect.Type
	// status is the code for success. If it is 0, a reply with a body gets 200 and one without gets 204.
	status int
}

// register adds a route, and returns its place in the OpenAPI document.
func register[In, Out any](rt *router, r route, handle func(context.Context, *In) (*Out, error)) *huma.Operation {
	method, path, _ := strings.Cut(r.pattern, " ")
	op := huma.Operation{
		Method: method, Path: path, OperationID: r.name, Summary: r.summary, DefaultStatus: r.status,
		Description: "Where tokens are set, it needs " + r.role.tokens() + ".",
		Tags:        []string{strings.Split(path, "/")[2]},
		Metadata:    map[string]any{routeKey: r},
	}
	huma.Register(rt.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, rt.problem(err)
		}
		return out, nil
	})
	item := rt.api.OpenAPI().Paths[path]
	added := map[string]*huma.Operation{
		http.MethodGet: item.Get, http.MethodPut: item.Put, http.MethodPost: item.Post,
		http.MethodPatch: item.Patch, http.MethodDelete: item.Delete,
	}[method]
	if r.body != nil { // only now, or huma would read it
		schema := rt.api.OpenAPI().Components.Schemas.Schema(r.body, true, "")
		added.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{jsonType: {Schema: schema}}}
	}
	return added
}

// An exchange, embedded in an operation's input, gives it the HTTP call itself.
type exchange struct{ r *http.Request }

// Resolve is for huma.Resolver.
func (e *exchange) Resolve(ctx huma.Context) []error {
	e.r, _ = humago.Unwrap(ctx)
	return nil
}

func humaConfig() huma.Config {
	schemas := huma.NewMapRegistry("#/components/schemas/", func(t reflect.Type, hint string) string {
		return strings.TrimSuffix(huma.DefaultSchemaNamer(t, hint), "Model")
	})
	schemas.RegisterTypeAlias(amountType, reflect.TypeFor[float64]())
	format := huma.Format{Marshal: marshal, Unmarshal: json.Unmarshal}
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "usher", Version: "1", Description: "Admission and placement for a cluster."},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{tokenScheme: {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{tokenScheme: {}}, {}},
		},
		Formats:       map[string]huma.Format{jsonType: format, "json": format},
		DefaultFormat: jsonType,
		// A misspelt dry_run must not book anything.
		RejectUnknownQueryParameters: true,
	}
}

func (rt *router) document() http.Handler {
	encode := sync.OnceValues(func() ([]byte, error) { return encodeDocument(rt.api.OpenAPI()) })
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		text, err := encode()
		if err != nil {
			writeProblem(w, http.StatusInternalServerError, err.Error())
			return
		}
		w.Header().Set("Content-Type", jsonType)
		_, _ = w.Write(text) // it fails only if the caller has gone
	})
}

func encodeDocument(document *huma.OpenAPI) ([]byte, error) {
	for _, schema := range document.Components.Schemas.Map() {
		for _, property := range schema.Properties {
			for ; property != nil; property = property.Items {
				property.Nullable = false // marshal writes no null
			}
		}
	}
	text, err := json.MarshalIndent(document, "", "  ")
	return append(text, '\n'), err
}
