package each

import (
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/fault"
)

func TestAnOverlongItemStopsTheBatch(t *testing.T) {
	err := scanItems(inputName, strings.NewReader("a\n"+strings.Repeat("b", maxItemBytes+1)), false, func(string) bool { return true })
	if !fault.IsInput(err) || !strings.HasPrefix(err.Error(), "standard input:2:") {
		t.Errorf("got %v", err)
	}
}

func FuzzNullEndedItems(f *testing.F) {
	f.Add("a\r\n\x00\x00\xff")
	f.Fuzz(func(t *testing.T, input string) {
		var got []string
		err := scanItems(inputName, strings.NewReader(input), true, func(item string) bool { got = append(got, item); return true })
		want := slices.DeleteFunc(strings.Split(input, "\x00"), func(item string) bool { return item == "" })
		if len(input) < maxItemBytes && (err != nil || !slices.Equal(got, want)) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestItemsAsPeopleSaveThem(t *testing.T) {
	var got []string
	err := scanItems(inputName, strings.NewReader("\ufeffa\r\n \t\r\n\nb \nc\rd\r"), false, func(item string) bool { got = append(got, item); return true })
	if !slices.Equal(got, []string{"a", "b "}) || !fault.IsInput(err) || !strings.Contains(err.Error(), ":5: holds a carriage return") {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("\ufeffa\r\n\n \xff")
	f.Fuzz(func(t *testing.T, input string) {
		err := scanItems(inputName, strings.NewReader(input), false, func(item string) bool {
			if strings.TrimSpace(item) == "" || strings.ContainsAny(item, "\r\n\x00") || !strings.Contains(input, item) {
				t.Fatalf("got the item %q", item)
			}
			return true
		})
		if err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		}
	})
}
