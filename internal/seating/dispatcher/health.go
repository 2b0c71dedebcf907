package dispatcher

import (
	"slices"
	"time"
)

const silentAfter = 2 * time.Second // four reports

// health also says what is wrong, if anything is.
func (l *link) health() (Health, string) {
	switch {
	case l.failure != nil:
		return Unreachable, l.failure.Error()
	case l.session == nil || time.Since(l.heardAt) > silentAfter || l.missedAt.After(l.heardAt):
		return Silent, "it does not answer"
	}
	return Up, ""
}

// areConnecting is true while a new link deserves to be waited for. Where even the quickest login was
// slow, the others get as long again, or the first host to answer would take every waiting job.
func areConnecting(links []*link) bool {
	var quickest time.Duration
	for _, l := range links {
		if l.session != nil && (quickest == 0 || l.loginTook < quickest) {
			quickest = l.loginTook
		}
	}
	return slices.ContainsFunc(links, func(l *link) bool {
		return l.session == nil && l.failure == nil && time.Since(l.heardAt) < max(silentAfter, 2*quickest)
	})
}

// mayRecover is false once the link has failed since the given time. If it failed before, it is tried now.
func (l *link) mayRecover(since time.Time) bool {
	if l.failure == nil {
		return true
	}
	if l.failedAt.After(since) {
		return false
	}
	select {
	case l.retry <- struct{}{}:
	default:
	}
	return true
}
