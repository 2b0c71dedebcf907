package backtest

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Explanation is one decision in words.
type Explanation struct {
	ID      string `json:"id"`
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
}

const (
	// examplesPerDoubling bounds the examples to that many times log₂ of the rows.
	examplesPerDoubling = 64
	// From renewFrom rejections on, an example is replaced whenever they double,
	// since a learner's first reasons are not its typical ones.
	renewFrom = 1024
)

// reasons collects the explanations that the user asked for, and an example of each way in which
// the most rejected types are rejected. Explaining scans the nodes, so the more examples there
// are, the more rejections a type needs to earn one.
type reasons struct {
	askedRows []int         // ascending
	asked     []Explanation // for each of them

	rejections [][engine.Verdicts]uint32 // by type
	examples   map[exampleKey]Explanation
	tooLarge   *Explanation // the first
}

type exampleKey struct {
	typeIndex int
	verdict   engine.Verdict
}

func newReasons(trace *workload.Trace, askedRows []int) *reasons {
	return &reasons{
		askedRows:  askedRows,
		asked:      make([]Explanation, len(askedRows)),
		rejections: make([][engine.Verdicts]uint32, len(trace.Types.All())),
		examples:   map[exampleKey]Explanation{},
	}
}

// An explainer puts its latest decision into words.
type explainer interface {
	Explain(d *engine.Decision) string
}

// noteWaiting keeps why a row could not start at its arrival, for note to add to.
func (r *reasons) noteWaiting(row int, e explainer, d *engine.Decision) {
	if k, asked := slices.BinarySearch(r.askedRows, row); asked {
		r.asked[k].Reason = "at first " + e.Explain(d) + "; "
	}
}

func (r *reasons) note(row int, id string, waited cluster.Millis, e explainer, d *engine.Decision) {
	explain := func() Explanation { return Explanation{id, d.Verdict.String(), e.Explain(d)} }
	if k, asked := slices.BinarySearch(r.askedRows, row); asked {
		before := r.asked[k].Reason
		if r.asked[k] = explain(); before != "" {
			const longest = 100 * 365 * cluster.Day // that a time.Duration is sure to hold
			wait := (time.Duration(min(waited, longest)) * time.Millisecond).Round(time.Second)
			r.asked[k].Reason = fmt.Sprintf("%safter %v, %s", before, wait, r.asked[k].Reason)
		}
	}
	if d.Verdict == engine.Admitted {
		return
	}
	if d.Verdict == engine.TooLarge && r.tooLarge == nil {
		r.tooLarge = new(explain())
	}
	key := exampleKey{d.Request.Type.Index, d.Verdict}
	count := &r.rejections[key.typeIndex][d.Verdict]
	*count++
	_, has := r.examples[key]
	earned := !has && *count >= 1<<(len(r.examples)/examplesPerDoubling)
	if renewed := *count >= renewFrom && bits.OnesCount32(*count) == 1; earned || renewed {
		r.examples[key] = explain()
	}
}

func (r *reasons) examplesOf(typeIndex int) []Explanation {
	var examples []Explanation
	for verdict := engine.Refused; verdict < engine.Verdicts; verdict++ {
		if example, has := r.examples[exampleKey{typeIndex, verdict}]; has {
			examples = append(examples, example)
		}
	}
	return examples
}
