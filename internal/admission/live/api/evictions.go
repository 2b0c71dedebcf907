package api

import (
	"context"
	"strconv"
	"time"

	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

func (rt *router) routeEvictions() {
	register(rt, route{
		pattern: "GET /v1/evictions", name: "list-evictions", role: readRole, pace: mayPoll,
		summary: "Follow evictions, oldest first; a cursor whose next eviction is no longer kept is 410",
	}, rt.evictions)
}

type evictionsInput struct {
	After string `query:"after" doc:"The cursor of the page before. Without it, the list starts at the oldest that is kept."`
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"10000"`
	Wait  string `query:"wait" doc:"How long to wait while there is none, such as 30s; 5m at most."`
}

func (rt *router) evictions(ctx context.Context, in *evictionsInput) (*reply[view.EvictionPage], error) {
	var after *int64
	if in.After != "" {
		cursor, err := strconv.ParseInt(in.After, 10, 64)
		if err != nil || cursor < 0 {
			return nil, fault.Usage("after "+spelling.Quote(in.After)+" is no cursor", "pass the cursor of the page before")
		}
		after = &cursor
	}
	return longPoll(ctx, rt, in.Wait, func(ctx context.Context, wait time.Duration) (view.EvictionPage, error) {
		return rt.service.Evictions(ctx, after, in.Limit, wait)
	})
}
