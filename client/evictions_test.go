package client_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/usher/usher/client"
)

func TestEvictionsAreAnsweredAndFollowed(t *testing.T) {
	c, ctx := connect(t, token), t.Context()
	whole := client.Order{Demand: client.Amounts{"cpu": 4}}
	spot := whole
	spot.Evictable, spot.PriorityTier, spot.User, spot.JobName, spot.SpreadGroup = new(true), new(int32(-1)), "ann", "render", "farm"
	for _, id := range []string{"a", "b"} {
		r := must(c.Submit(ctx, id, spot))
		if !r.Evictable || r.PriorityTier != -1 || r.User != "ann" || r.JobName != "render" || r.SpreadGroup != "farm" {
			t.Fatalf("got %+v", r)
		}
	}
	wantStatus(t, http.StatusConflict)(c.Submit(ctx, "a", whole))
	if r := must(c.Submit(ctx, "firm", whole)); !slices.Equal(r.Evicts, []string{"a"}) {
		t.Fatalf("got %+v", r)
	}

	var followed []string
	for evicted, err := range c.FollowEvictions(ctx, 0) {
		if err != nil || evicted.Status != client.Evicted {
			t.Fatalf("got %+v, %v", evicted, err)
		}
		followed = append(followed, evicted.ID+" by "+evicted.EvictedBy)
		if evicted.EvictionNumber == 2 {
			break
		}
		must(0, c.ReportEviction(ctx, "b"))
	}
	if !slices.Equal(followed, []string{"a by firm", "b by "}) || must(c.Status(ctx)).Evictions != 2 {
		t.Errorf("got %q", followed)
	}
	for evicted, err := range c.FollowEvictions(ctx, 3) {
		wantStatus(t, http.StatusGone)(evicted, err)
	}
	wantStatus(t, http.StatusUnprocessableEntity)(c.Submit(ctx, "c", client.Order{Demand: whole.Demand, Refused: true}))
}
