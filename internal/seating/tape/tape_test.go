package tape

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/testrun"
)

func TestATapeHoldsTheEndOfItsStream(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tape")
	testrun.Property(t, func(t *rapid.T) {
		file, err := os.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		capacity := rapid.Int64Range(1, 40).Draw(t, "capacity")
		writes := rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "writes")
		movesAt := rapid.IntRange(0, len(writes)).Draw(t, "movesAt")
		tape, stream := New(capacity), []byte{}
		tape.Release(Endless)
		for i, p := range writes {
			if i == movesAt {
				err = tape.MoveTo(file, capacity+rapid.Int64Range(0, 40).Draw(t, "growth"))
			}
			_, writeErr := tape.Write(p)
			if stream = append(stream, p...); err != nil || writeErr != nil {
				t.Fatal(err, writeErr)
			}
		}
		tape.End()
		first := tape.Extent().First
		var got bytes.Buffer
		err = tape.Play(&got, first, nil, func(int64) {})
		if err != nil || !bytes.Equal(got.Bytes(), stream[first:]) || int64(got.Len()) < min(capacity, int64(len(stream))) {
			t.Fatalf("from %d: %q, %v", first, &got, err)
		}
		if err := tape.Play(&got, first-1, nil, nil); !errors.Is(err, ErrOverwritten) {
			t.Fatalf("before its start: %v", err)
		}
	})
}

func TestTheWriterWaitsRatherThanOverwriteWhatIsNeeded(t *testing.T) {
	tape, stream := New(7), bytes.Repeat([]byte("0123456789"), 500)
	go func() { _, _ = tape.Write(stream); tape.End() }()
	var got bytes.Buffer
	if err := tape.Play(&got, 0, nil, func(offset int64) { tape.Release(offset - 3) }); err != nil || !bytes.Equal(got.Bytes(), stream) {
		t.Errorf("got %d bytes, %v", got.Len(), err)
	}
}
