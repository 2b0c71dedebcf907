package api

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/usher/usher/internal/admission/live/view"
)

func (rt *router) routePolicy() {
	register(rt, route{
		pattern: "GET /v1/policy", name: "get-policy", role: readRole,
		summary: "Get the live policy and its history",
	}, withoutInput(rt.service.Policies))
	file := register(rt, route{
		pattern: "GET /v1/policy/versions/{version}", name: "get-policy-file", role: readRole,
		summary: "Get a version as a policy file, which backtest and explain read",
	}, rt.policyFile)
	file.Responses["200"] = &huma.Response{
		Description: "OK", Content: map[string]*huma.MediaType{jsonType: {Schema: &huma.Schema{Type: huma.TypeObject}}},
	}
	register(rt, route{
		pattern: "PUT /v1/policy/pin", name: "pin", role: adminRole, body: reflect.TypeFor[pin](),
		summary: "Make a version live, and keep it so",
	}, rt.pin)
	register(rt, route{
		pattern: "DELETE /v1/policy/pin", name: "unpin", role: adminRole,
		summary: "Let retraining replace the live version again",
	}, withoutInput(rt.service.Unpin))
	register(rt, route{
		pattern: "POST /v1/policy/rollback", name: "roll-back", role: adminRole,
		summary: "Go back to what was live before this version was trained, and pin it",
	}, rt.rollBack)
	register(rt, route{
		pattern: "POST /v1/policy/retrain", name: "retrain", role: adminRole, status: http.StatusAccepted,
		summary: "Start retraining now; the status tells how it ends",
	}, func(ctx context.Context, _ *struct{}) (*struct{}, error) { return nil, rt.service.Retrain(ctx) })
}

func withoutInput[T any](call func(context.Context) (T, error)) func(context.Context, *struct{}) (*reply[T], error) {
	return func(ctx context.Context, _ *struct{}) (*reply[T], error) { return answer(call(ctx)) }
}

type rollBackInput struct {
	To int64 `query:"to" minimum:"1" doc:"The policy's rolls_back_to, as last seen. If that has changed, the answer is 409."`
}

func (rt *router) rollBack(ctx context.Context, in *rollBackInput) (*reply[view.Policies], error) {
	return answer(rt.service.RollBackTo(ctx, in.To))
}

type versionInput struct {
	Version int64 `path:"version"`
}

type fileReply struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (rt *router) policyFile(ctx context.Context, in *versionInput) (*fileReply, error) {
	file, err := rt.service.PolicyFile(ctx, in.Version)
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

func (rt *router) pin(ctx context.Context, in *bodyInput) (*reply[view.Policies], error) {
	version, err := decode[pin](in.r.Body)
	if err != nil {
		return nil, err
	}
	return answer(rt.service.Pin(ctx, version))
}
