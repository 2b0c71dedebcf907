package reading

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// A gapSet has a bit for each thing that bound a request in its history, and that the replay does not model.
type gapSet uint32

// gap returns the bit of a reason. Beyond the bits that there are, reasons share the last.
func (b *Builder) gap(reason string) gapSet {
	const most = 12
	if !slices.Contains(b.gapReasons, reason) && len(b.gapReasons) >= most {
		reason = "others"
	}
	if !slices.Contains(b.gapReasons, reason) {
		b.gapReasons = append(b.gapReasons, reason)
	}
	return 1 << slices.Index(b.gapReasons, reason)
}

// Unmodelled notes that a request was bound by something, such as "licences", that the replay does not model.
func (b *Builder) Unmodelled(e *Entry, reason string) { e.gaps |= b.gap(reason) }

// noteGaps gives one notice for all that the replay does not model, with its share of the requests.
func (b *Builder) noteGaps(rows []*Entry) {
	affected, waited, byReason := 0, 0, make([]int, len(b.gapReasons))
	for _, e := range rows {
		gaps := e.gaps | e.Shape.gaps
		for i := range byReason {
			byReason[i] += int(gaps >> i & 1)
		}
		if gaps != 0 {
			affected++
		}
		if e.Wait > cluster.Second { // a scheduler takes a moment even where there is room
			waited++
		}
	}
	share := func(part int) string {
		return fmt.Sprintf("%d of %s (%.3g%%)", part, spelling.Counted(len(rows), "job"), 100*float64(part)/float64(len(rows)))
	}
	var reasons, parts []string
	for i, reason := range b.gapReasons {
		if byReason[i] > 0 {
			reasons = append(reasons, fmt.Sprintf("%s: %d", reason, byReason[i]))
		}
	}
	if affected > 0 {
		parts = append(parts, "the replay does not model all that bound "+share(affected)+" ("+strings.Join(reasons, "; ")+")")
	}
	if b.Unseen != "" && waited > 0 {
		parts = append(parts, "the "+share(waited)+" that waited may have been held by what the file does not show: "+b.Unseen)
	}
	if parts != nil {
		b.Notice(strings.Join(parts, "; "))
	}
}

// impossible marks the fault of a row that cannot have happened.
type impossible struct{ error }

func (i impossible) Unwrap() error { return i.error }

// Impossible is for Step: a row that cannot have happened, such as one that ends before it starts. Large logs
// have a few, which are skipped and counted. Over one in a hundred means that the file is misread, and is a fault.
func Impossible(cause, fix string) error { return impossible{fault.Usage(cause, fix)} }

// checkImpossibleRows returns the first one's fault if there are too many, and else gives it as a notice.
func (b *Builder) checkImpossibleRows() error {
	first, found := errors.AsType[*fault.Input](b.firstImpossible)
	switch {
	case !found:
	case b.impossibleRows*100 > b.Rows:
		return first
	default:
		b.Notice(fmt.Sprintf("skipped %s that cannot be right, the first on line %d: %s",
			spelling.Counted(b.impossibleRows, "row"), first.Line, first.Cause))
	}
	return nil
}

// Started records when a request started, and so how long it waited.
func (b *Builder) Started(e *Entry, start cluster.Millis) {
	const clockSkew = 2 * cluster.Second
	if start < e.Arrival-clockSkew {
		b.Unmodelled(e, "a start before the arrival, which is impossible")
		return
	}
	e.Wait, e.HasWait = max(start-e.Arrival, 0), true
}
