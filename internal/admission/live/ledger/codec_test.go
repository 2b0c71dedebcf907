package ledger

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAnyTextFitsAColumnAndComesBack(f *testing.F) {
	for _, seed := range []string{"", "vm-1", `"quoted"`, "a\x00b", "\xff", "`"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		var read text
		stored := escape(written)
		if err := read.Scan(stored); err != nil || string(read) != written || !utf8.ValidString(stored) || strings.Contains(stored, "\x00") {
			t.Errorf("%q is stored as %q, and read as %q (%v)", written, stored, read, err)
		}
	})
}
