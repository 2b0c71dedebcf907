package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// In the model every request takes one cpu.
const modelNodes, modelCPU = 3, 3

// An order is a call on the request with this number.
type order struct {
	method string
	number int
}

// A fate is where a request stands, as an answer tells it: one of these, or the index of the node that it runs on.
type fate byte

const (
	absent fate = modelNodes + iota
	rejected
	released
)

func (f fate) runs() bool { return f < modelNodes }

// state is that of one correct service. It is comparable, as the checker needs.
type state struct {
	used  [modelNodes]int
	fates string // by the request's number
}

func (s state) fate(number int) fate {
	if number >= len(s.fates) {
		return absent
	}
	return fate(s.fates[number])
}

func (s state) with(number int, f fate) state {
	fates := []byte(s.fates)
	for len(fates) <= number {
		fates = append(fates, byte(absent))
	}
	fates[number] = byte(f)
	s.fates = string(fates)
	return s
}

// step reports whether a service in this state could give the answer, and its state afterwards.
// It may choose any node with room, but may reject only when there is none.
func (s state) step(o order, answer fate) (bool, state) {
	switch now := s.fate(o.number); {
	case o.method == http.MethodPut && now == absent && answer.runs():
		s.used[answer]++
		return s.used[answer] <= modelCPU, s.with(o.number, answer)
	case o.method == http.MethodPut && now == absent:
		return answer == rejected && slices.Min(s.used[:]) == modelCPU, s.with(o.number, rejected)
	case o.method == http.MethodDelete && now.runs():
		s.used[now]--
		return answer == released, s.with(o.number, released)
	default:
		return answer == now, s
	}
}

func checkHistory(history []porcupine.Operation) porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(porcupine.Model{
		Init: func() any { return state{} },
		Step: func(s, input, output any) (bool, any) { return s.(state).step(input.(order), output.(fate)) },
	}, history, 2*time.Minute)
}

// wantDoctoredRejected shows that the check can fail: it changes one answer at a time, to what a broken service would give.
// It takes the last that fits, from the end of the history, where calls do not overlap.
func wantDoctoredRejected(t *testing.T, history []porcupine.Operation) {
	for _, lie := range []struct {
		name, method string
		truth, told  fate
	}{
		{"room booked twice", http.MethodPut, rejected, 0},
		{"an admission lost", http.MethodGet, 0, absent},
		{"a release lost", http.MethodGet, released, 0},
	} {
		doctored := slices.Clone(history)
		for i, op := range slices.Backward(doctored) {
			if op.Input.(order).method == lie.method && op.Output == lie.truth {
				doctored[i].Output = lie.told
				break
			}
		}
		if result := checkHistory(doctored); result != porcupine.Illegal {
			t.Errorf("a history with %s is judged %s", lie.name, result)
		}
	}
}
