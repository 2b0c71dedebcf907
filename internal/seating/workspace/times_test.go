package workspace

import (
	"os/exec"
	"testing"
)

func needMake(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip(err)
	}
}

func TestATrackedFileThatMakeGeneratesIsNeverStale(t *testing.T) {
	needMake(t)
	top := checkout(t, `printf 'app: gen.c old.o\n\tcp gen.c app\ngen.c: gen.y\n\tcp gen.y gen.c\nold.o: old\n\techo x >>old.o\n' >Makefile
		printf 'app\n*.o\n' >.gitignore; echo 1 | tee gen.y >gen.c; touch -t 200101010000 old gen.y`)
	for _, step := range []struct{ here, there, want string }{
		{"true", "true", "1"},
		{"echo 2 >gen.y", "true", "2"},
		{"true", "true", "2"},
		{"echo 3 >gen.y", "rm gen.c", "3"},
		{"true", "true", "3"},
	} {
		shell(t, top, step.here)
		directory, _ := update(t, top)
		if got := shell(t, directory, "make -rs; cat app old.o; "+step.there); got != step.want+"\nx\n" {
			t.Fatalf("%+v: got %q, where each x is a build of a file that never changed", step, got)
		}
	}
}

func TestALinkThatLeadsToAnOlderFileIsBuiltAgain(t *testing.T) {
	needMake(t)
	top := checkout(t, `printf 'app: config board/name\n\tcat config board/name >app\n' >Makefile; echo app >.gitignore
		mkdir x y; echo a >a; echo b >b; echo x >x/name; echo y >y/name; touch -t 200101010000 y/name`)
	for _, step := range []struct{ edit, want string }{
		{"ln -s a config; ln -s x board", "a\nx\n"},
		{"ln -sf b config", "b\nx\n"},
		{"ln -sfn y board", "b\ny\n"},
	} {
		shell(t, top, step.edit)
		directory, _ := update(t, top)
		if got := shell(t, directory, "make -rs; cat app"); got != step.want {
			t.Errorf("after %s: got %q", step.edit, got)
		}
	}
}
