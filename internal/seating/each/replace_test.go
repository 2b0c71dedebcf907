package each

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// commands returns each job's words, in brackets.
func commands(t *testing.T, words []string) string {
	template, sources, err := SplitSources(words)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	number := 0
	err = combine(sources, nil, false, func(items []string) bool {
		number++
		text.WriteString("[" + strings.Join(values{items, number, 1}.command(template), "][") + "]")
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestCommandsAreThoseOfGNUParallel(t *testing.T) {
	if _, err := exec.LookPath("parallel"); err != nil {
		t.Skip(err)
	}
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"letters": "a.x\nb c\n", "digits": "1\n2\n3\n"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range []string{
		"{} {.} {/} {//} {/.} x{#}y{%} ::: a.tar.gz d.x/e .rc d/.rc /top /a/b.c/ a//b.c ./x ../y.z a. . .. / {.} é.ü",
		"{1} {2.} {1/}-{2//} {-1/.} {-2} ::: a/b.c d ::: e/f.g h.i",
		"pre{}post {.} ::: a.b c ::: 1.2",
		"fixed ::: a b ::: 1 2",
		"{#} ::: a b",
		"{1}{2}{3} ::: a b c :::+ 1 2 ::: x y",
		"{1}{2}{3} ::: x y ::: a b :::+ 1 2 3",
		"{1}+{2} :::: letters digits",
		"{1}+{2} :::: letters ::::+ digits",
		"{2}+{1} ::: p q :::: letters",
	} {
		words := strings.Fields(line)
		peer := exec.Command("parallel", append([]string{"--plain", "-j1", "-kq", "printf", "[%s]"}, words...)...)
		peer.Env = append(os.Environ(), "HOME="+t.TempDir(), "SHELL=/bin/sh")
		want, err := peer.Output()
		if got := commands(t, words); err != nil || got != string(want) {
			t.Errorf("%s: %v\ngot  %s\nwant %s", line, err, got, want)
		}
	}
}

func TestWhatOnlyLooksLikeAReplacementStringStays(t *testing.T) {
	got := commands(t, strings.Fields("${1} ${#} a{3} {0} {x} ${} ::: i"))
	if want := "[${1}][${#}][a{3}][{0}][{x}][$i]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzAnItemIsNeverReplacedAgain(f *testing.F) {
	f.Add("{.}${1}{-1//}", "{#}/a.b")
	f.Fuzz(func(t *testing.T, word, item string) {
		got := values{items: []string{item}}.command([]string{word, "{}"})
		if len(got) != 2 || got[1] != item || !strings.Contains(word, "{") && !slices.Equal(got, []string{word, item}) {
			t.Fatalf("got %q", got)
		}
	})
}
