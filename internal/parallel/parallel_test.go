package parallel_test

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/usher/usher/internal/parallel"
)

func TestEachPieceRunsOnce(t *testing.T) {
	for _, n := range []int{0, 1, 1000} {
		calls := make([]int, n)
		parallel.For(n, func(i int) { calls[i]++ })
		if !slices.Equal(calls, slices.Repeat([]int{1}, n)) {
			t.Errorf("calls by piece: %v", calls)
		}
	}
}

// Each piece waits for the others, so this would hang if they ran in turn.
func TestPiecesRunTogether(*testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	var started sync.WaitGroup
	started.Add(3)
	parallel.For(3, func(int) {
		started.Done()
		started.Wait()
	})
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if text, _ := recover().(string); !strings.HasPrefix(text, "piece 7") {
			t.Errorf("recovered %q", text)
		}
	}()
	parallel.On(3, 100, func(i int) {
		if i == 7 {
			panic("piece 7")
		}
	})
}
