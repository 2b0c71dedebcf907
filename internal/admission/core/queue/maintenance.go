package queue

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// A window is a time of maintenance.
type window struct {
	*cluster.Maintenance
	covered []bool // by node, as far as it has been asked
	names   map[string]bool
}

func windowsOf(site *cluster.Site) []*window {
	var windows []*window
	for i := range site.Maintenance {
		w := &window{Maintenance: &site.Maintenance[i], names: map[string]bool{}}
		for _, name := range w.Nodes {
			w.names[name] = true
		}
		windows = append(windows, w)
	}
	slices.SortStableFunc(windows, func(a, b *window) int { return cmp.Compare(a.To, b.To) })
	return windows
}

func (w *window) coversAll() bool { return len(w.Nodes)+len(w.Pools) == 0 }

func (w *window) covers(fleet *place.Fleet, id place.NodeID) bool {
	for next := place.NodeID(len(w.covered)); next <= id; next++ {
		w.covered = append(w.covered, w.coversAll() || w.names[fleet.Name(next)] || slices.Contains(w.Pools, fleet.Pool(next).Name))
	}
	return w.covered[id]
}

// closesAt returns the first time at which a request with that limit on its lifetime may not start on the nodes.
func (w *window) closesAt(limit cluster.Millis) cluster.Millis {
	if limit >= undeclared {
		return w.From - w.Drain
	}
	return w.From - limit + 1
}

func (w *window) keepsOut(start, limit cluster.Millis) bool {
	return start >= w.closesAt(limit) && start < w.To
}

// passWindows forgets those that have ended.
func (q *Queue) passWindows(now cluster.Millis) {
	for len(q.windows) > 0 && q.windows[0].To <= now {
		q.windows, q.calm = q.windows[1:], false
	}
}
