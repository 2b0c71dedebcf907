package backtest

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"io"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/csvcell"
)

// HasEvictable reports whether any request of the trace is evictable.
func HasEvictable(trace *workload.Trace) bool {
	return slices.ContainsFunc(trace.Rows, func(row workload.Row) bool { return row.Request.Evictable })
}

// noteEviction tells the decisions and the explanations who took a row's place.
func (s *side) noteEviction(row int, e *scheduler.Event) {
	by := s.trace.Rows[s.run.RowOf(e.By)].ID
	if s.log != nil {
		s.log.held.evictedBy[row] = by
	}
	if s.reasons == nil || e.Set > 0 {
		return
	}
	if k, asked := slices.BinarySearch(s.reasons.askedRows, row); asked {
		s.reasons.asked[k].Reason += "; " + e.Explain() + " (" + by + ")"
	}
}

// heldDecisions keeps the decisions' text until the replay ends, since any request that still runs may yet be evicted.
type heldDecisions struct {
	out       io.Writer
	text      bytes.Buffer
	rowEnds   []int // in text; each row ends with an empty evicted_by
	evictedBy map[int]string
}

func (h *heldDecisions) endRow(rows *csv.Writer) {
	rows.Flush()
	h.rowEnds = append(h.rowEnds, h.text.Len())
}

// flush writes the text with each evicted_by filled in.
func (h *heldDecisions) flush() error {
	out, text, from := bufio.NewWriter(h.out), h.text.Bytes(), 0
	lastCell := csv.NewWriter(out) // it shares out's buffer, and ends the line
	for _, row := range slices.Sorted(maps.Keys(h.evictedBy)) {
		_, _ = out.Write(text[from : h.rowEnds[row]-len("\n")]) // Flush reports what went wrong
		_ = lastCell.Write([]string{csvcell.Escape(h.evictedBy[row])})
		from = h.rowEnds[row]
	}
	_, _ = out.Write(text[from:])
	return out.Flush()
}
