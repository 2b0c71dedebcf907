package backtest

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/scheduler"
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

	rejections [][cluster.Verdicts]uint32 // by type
	examples   map[exampleKey]Explanation
	tooLarge   *Explanation // the first
}

type exampleKey struct {
	typeIndex int
	verdict   cluster.Verdict
}

func newReasons(trace *workload.Trace, askedRows []int) *reasons {
	return &reasons{
		askedRows:  askedRows,
		asked:      make([]Explanation, len(askedRows)),
		rejections: make([][cluster.Verdicts]uint32, len(trace.Types.All())),
		examples:   map[exampleKey]Explanation{},
	}
}

// note takes a row's event. Where the row waits, it keeps why for its verdict to add to.
func (r *reasons) note(row int, id string, e *scheduler.Event) {
	explain := func() Explanation { return Explanation{id, e.Verdict.String(), e.Explain()} }
	if k, asked := slices.BinarySearch(r.askedRows, row); asked {
		atFirst := r.asked[k].Reason
		r.asked[k] = explain()
		if !e.AtArrival {
			const longest = 100 * 365 * cluster.Day // that a time.Duration is sure to hold
			wait := (time.Duration(min(e.At-e.Arrival, longest)) * time.Millisecond).Round(time.Second)
			r.asked[k].Reason = fmt.Sprintf("at first %s; after %v, %s", atFirst, wait, r.asked[k].Reason)
		}
	}
	if e.Kind != scheduler.Rejected {
		return
	}
	if e.Verdict == cluster.TooLarge && r.tooLarge == nil {
		r.tooLarge = new(explain())
	}
	key := exampleKey{e.Request.Type.Index, e.Verdict}
	count := &r.rejections[key.typeIndex][e.Verdict]
	*count++
	_, has := r.examples[key]
	earned := !has && *count >= 1<<(len(r.examples)/examplesPerDoubling)
	if renewed := *count >= renewFrom && bits.OnesCount32(*count) == 1; earned || renewed {
		r.examples[key] = explain()
	}
}

func (r *reasons) examplesOf(typeIndex int) []Explanation {
	var examples []Explanation
	for verdict := cluster.Refused; verdict < cluster.Verdicts; verdict++ {
		if example, has := r.examples[exampleKey{typeIndex, verdict}]; has {
			examples = append(examples, example)
		}
	}
	return examples
}
