package e2e

import (
	"io"
	"syscall"
	"testing"
)

const shortTimeout = "--host-timeout=2s"

func TestAStoppedHelperIsGivenUp(t *testing.T) {
	r := newRig(t, 1)
	j := r.start("echo ready; exec cat", shortTimeout, "--reconnect=0")
	j.line()
	helper := r.helpers()[0]
	must(t, syscall.Kill(helper, syscall.SIGSTOP))
	defer func() { _ = syscall.Kill(helper, syscall.SIGCONT) }()
	r.wantNotice(r.run(shortTimeout, "true"), 1, "helper does not answer")
	r.wantNotice(j.wait(), 1, "was not run again")
}

func TestQuietIsNotSilence(t *testing.T) {
	r := newRig(t, 1)
	quiet, suspended := r.start("echo ready; exec cat", shortTimeout), r.start("echo ready; exec cat", shortTimeout)
	quiet.line()
	suspended.line()
	must(t, suspended.Process.Signal(syscall.SIGSTOP))
	// The host has one core, so the second job waits for a seat for longer than a client bears silence.
	if got := r.feed("8.5\n0\n", r.on("run", shortTimeout, "--each", "sleep")...); got.code != 0 {
		t.Errorf("a batch that had to wait: %#v", got)
	}
	must(t, suspended.Process.Signal(syscall.SIGCONT))
	for _, j := range []*running{quiet, suspended} {
		_, _ = io.WriteString(j.stdin, "still here\n")
		must(t, j.stdin.Close())
		r.want(j.wait(), result{stdout: "still here\n"})
	}
}
