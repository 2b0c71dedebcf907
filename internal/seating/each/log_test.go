package each

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/usher/usher/internal/fault"
)

func resume(t *testing.T, text string) (*Log, error) {
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ResumeLog(path)
}

func failures(l *Log) (text string) {
	for number := 1; number <= len(l.earlier); number++ {
		text += fmt.Sprint(l.earlier[number].hasFailed, " ")
	}
	return text
}

func TestAJobLogOfVersion1IsResumed(t *testing.T) {
	data, err := os.ReadFile("testdata/joblog-v1.tsv")
	if err != nil {
		t.Fatal(err)
	}
	clean := string(data)
	for name, text := range map[string]string{
		"clean":        clean,
		"from Windows": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"no last LF":   strings.TrimSuffix(clean, "\n"),
		"cut by crash": clean + "4\thost\t17",
	} {
		l, err := resume(t, text)
		if err != nil || failures(l) != "false true true " {
			t.Fatalf("%s: %v", name, err)
		}
		if _, err := ResumeLog(l.path); !fault.IsInput(err) {
			t.Errorf("%s: a second batch got %v", name, err)
		}
		rerun := &task{stdout: &spool{}}
		rerun.Number, rerun.Command = 2, []string{"true"}
		if err := l.write(rerun); err != nil {
			t.Fatal(err)
		}
		grown, _ := os.ReadFile(l.path)
		if l, err = resume(t, string(grown)); err != nil || failures(l) != "false false true " {
			t.Errorf("%s, with a row added: %v: %q", name, err, grown)
		}
	}
	for _, text := range []string{"my notes", clean + "oops\n"} {
		if _, err := resume(t, text); !fault.IsInput(err) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzReadLog(f *testing.F) {
	f.Add(logHeader + "\n1\t:\t1\t1\t0\t0\t-1\t15\tx\n2\t")
	f.Fuzz(func(t *testing.T, text string) {
		wholeBytes, err := (&Log{}).read(strings.NewReader(text))
		if err != nil && !fault.IsInput(err) || err == nil && strings.Contains(strings.Trim(text[wholeBytes:], "\ufeff \t\r\n\v\f\u0085\u00a0"), "\n"+logHeader) {
			t.Fatalf("would cut the log at %d: %v", wholeBytes, err)
		}
	})
}
