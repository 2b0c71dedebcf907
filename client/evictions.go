package client

import (
	"context"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/usher/usher/internal/httpcall"
)

// EvictionQuery selects evictions.
type EvictionQuery struct {
	// After is the Cursor of the page before, or the EvictionNumber of the last one handled. Nil is the oldest that is kept.
	After *int64
	Limit int           // 100 unless set
	Wait  time.Duration // how long to wait while there is none; five minutes at most
}

// EvictionPage is a page of evicted requests, oldest first.
type EvictionPage struct {
	Evictions []Request `json:"evictions"`
	Cursor    int64     `json:"cursor"`
	Latest    int64     `json:"latest"` // the number of the latest eviction
}

// Evictions returns a page of evictions. Where some after the cursor are no longer kept, it fails with
// an Error whose StatusCode is 410: compare what runs with Requests, and go on from Status.Evictions.
func (c *Client) Evictions(ctx context.Context, q EvictionQuery) (EvictionPage, error) {
	call := httpcall.To(http.MethodGet, "evictions")
	call.Query = map[string]string{"limit": count(q.Limit)}
	if q.After != nil {
		call.Query["after"] = strconv.FormatInt(*q.After, 10)
	}
	if q.Wait > 0 {
		call.Hold, call.Query["wait"] = q.Wait, q.Wait.String()
	}
	return do[EvictionPage](ctx, c, call)
}

// FollowEvictions yields each evicted request with an EvictionNumber above after, in order, and then waits for more.
// Store each one's number once it has been handled, and pass that after a restart. It ends with an error:
// the context's, or one of Evictions.
func (c *Client) FollowEvictions(ctx context.Context, after int64) iter.Seq2[Request, error] {
	return func(yield func(Request, error) bool) {
		for cursor := after; ; {
			soonest := time.After(time.Second) // a replica that is stopping answers at once
			page, err := c.Evictions(ctx, EvictionQuery{After: &cursor, Wait: 30 * time.Second})
			if err != nil {
				yield(Request{}, err)
				return
			}
			for _, evicted := range page.Evictions {
				if !yield(evicted, nil) {
					return
				}
			}
			cursor = page.Cursor
			if len(page.Evictions) == 0 {
				select {
				case <-ctx.Done():
				case <-soonest:
				}
			}
		}
	}
}

// ReportEviction is Release for a request that the caller itself has evicted.
func (c *Client) ReportEviction(ctx context.Context, id string) error {
	call := httpcall.To(http.MethodDelete, "requests", id)
	call.Query = map[string]string{"evicted": "true"}
	_, err := do[struct{}](ctx, c, call)
	return err
}
