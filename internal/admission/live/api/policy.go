package api

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/usher/usher/internal/admission/live/view"
)

func (d *door) routePolicy() {
	register(d, route{
		pattern: "GET /v1/policy", name: "get-policy", role: readRole,
		summary: "Get the live policy and its history",
	}, withoutInput(d.service.Policies))
	file := register(d, route{
		pattern: "GET /v1/policy/versions/{version}", name: "get-policy-file", role: readRole,
		summary: "Get a version as a policy file, which backtest and explain read",
	}, d.policyFile)
	file.Responses["200"] = &huma.Response{
		Description: "OK", Content: map[string]*huma.MediaType{jsonType: {Schema: &huma.Schema{Type: huma.TypeObject}}},
	}
	register(d, route{
		pattern: "PUT /v1/policy/pin", name: "pin", role: adminRole, body: reflect.TypeFor[pin](),
		summary: "Make a version live, and keep it so",
	}, d.pin)
	register(d, route{
		pattern: "DELETE /v1/policy/pin", name: "unpin", role: adminRole,
		summary: "Let retraining replace the live version again",
	}, withoutInput(d.service.Unpin))
	register(d, route{
		pattern: "POST /v1/policy/rollback", name: "roll-back", role: adminRole,
		summary: "Go back to what was live before this version was trained, and pin it",
	}, withoutInput(d.service.RollBack))
	register(d, route{
		pattern: "POST /v1/policy/retrain", name: "retrain", role: adminRole, status: http.StatusAccepted,
		summary: "Start retraining now; the status tells how it ends",
	}, func(ctx context.Context, _ *struct{}) (*struct{}, error) { return nil, d.service.Retrain(ctx) })
}

func withoutInput[T any](call func(context.Context) (T, error)) func(context.Context, *struct{}) (*reply[T], error) {
	return func(ctx context.Context, _ *struct{}) (*reply[T], error) { return answer(call(ctx)) }
}

type versionInput struct {
	Version int64 `path:"version"`
}

type fileReply struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (d *door) policyFile(ctx context.Context, in *versionInput) (*fileReply, error) {
	file, err := d.service.PolicyFile(ctx, in.Version)
	return &fileReply{jsonType, file}, err
}

type pin struct {
	Version *int64 `json:"version"`
}

func (p pin) parse() (int64, error) {
	if p.Version == nil {
		return 0, missing("version", `{"version": 3}`)
	}
	return *p.Version, nil
}

type bodyInput struct{ exchange }

func (d *door) pin(ctx context.Context, in *bodyInput) (*reply[view.Policies], error) {
	version, err := decode[pin](in.r.Body)
	if err != nil {
		return nil, err
	}
	return answer(d.service.Pin(ctx, version))
}
