package e2e

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestInputCutShortDoesNotPassForTheWhole(t *testing.T) {
	r := newRig(t, 1)
	j := r.start("trap '' TERM; echo $$; cat >part && mv part whole")
	pid := j.pid()
	_, _ = io.WriteString(j.stdin, "the first half")
	must(t, j.Process.Kill())
	j.wait()
	awaitDeath(t, pid)
	if _, err := os.Stat(filepath.Join(r.dir, "whole")); err == nil {
		t.Error("the job saw the end of its input")
	}
}
