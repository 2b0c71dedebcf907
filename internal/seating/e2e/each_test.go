package e2e

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestEach(t *testing.T) {
	r := newRig(t, 2)
	r.warm()
	each := func(r *rig, input string, args ...string) result {
		got := r.feed(input, r.on("run --each", args...)...)
		got.stderr = regexp.MustCompile(`usher: \d+ done.*\n`).ReplaceAllString(got.stderr, "") // progress, on a slow day
		return got
	}

	t.Run("items stay text", func(t *testing.T) {
		r := r.with(t)
		r.want(each(r, "\ufeffa b\r\n\n$(id) '\n{}\xff", "-k", "echo", "<{}>"), result{stdout: "<a b>\n<$(id) '>\n<{}\xff>\n"})
		r.want(each(r, "a\nb\x00c\x00", "-k0", "echo", "x"), result{stdout: "x a\nb\nx c\n"})
		r.want(each(r, "", "false"), result{})
		r.wantNotice(each(r, "a\x00b", "true"), 2, "standard input:1: holds a zero byte")
	})
	t.Run("each host takes a job a core", func(t *testing.T) {
		// No job ends before both have begun, and a host's second job at once would find its lock taken.
		got := each(r.with(t), "1\n2\n3\n4\n", "sh", "-c",
			"mkdir $USHER_HOST || exit; touch began{}; until [ -e began1 -a -e began2 ]; do sleep 0.02; done; rmdir $USHER_HOST; "+sayHost)
		if got.code != 0 || !strings.Contains(got.stdout, "host0") || !strings.Contains(got.stdout, "host1") {
			t.Errorf("got %#v", got)
		}
	})
	t.Run("--jobs", func(t *testing.T) {
		r := r.with(t)
		r.want(each(r, "1\n2\n3\n", "-j1", "sh", "-c", "mkdir alone && sleep 0.05 && rmdir alone"), result{})
		r.want(each(r, "1\n2\n3\n4\n5\n", "-j5", "sh", "-c", "touch all{}; until [ $(ls all? | wc -l) = 5 ]; do sleep 0.02; done"), result{})
	})
	t.Run("output is whole and in order", func(t *testing.T) {
		r := r.with(t)
		got := each(r, "a\nb\n", "-k", "sh", "-c",
			"yes {} | head -n 200000; [ {} = b ] || until [ -e done-b ]; do sleep 0.02; done; echo {}; touch done-{}")
		r.want(got, result{stdout: strings.Repeat("a\n", 200_001) + strings.Repeat("b\n", 200_001)})
	})
	t.Run("failures and the log", func(t *testing.T) {
		r := r.with(t)
		r.wantNotice(each(r, "exit 0\nexit\t3\nkill $$\n", "--joblog", "log.tsv", "sh", "-c"), 123, "2 of 3 jobs failed")
		rows := strings.SplitAfter(read(t, filepath.Join(r.dir, "log.tsv")), "\n")
		slices.Sort(rows)
		got := regexp.MustCompile(`host[01]\t\d+\.\d{3}\t\d+\.\d{3}`).ReplaceAllString(strings.Join(rows, ""), "-")
		want := "1\t-\t0\t0\t0\t0\tsh -c 'exit 0'\n2\t-\t0\t0\t3\t0\tsh -c 'exit'$'\\t''3'\n3\t-\t0\t0\t143\t15\tsh -c 'kill $$'\n" +
			"Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n"
		if got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
	t.Run("files", func(t *testing.T) {
		r := r.with(t)
		write(t, filepath.Join(r.dir, "x[1]"), "x", 0o600)
		r.wantNotice(each(r, "absent\nx[1]\n", "--send", "{}", "--fetch", "{}.copy", "cp", "{}", "{}.copy"), 123, "no such file")
		if got := read(t, filepath.Join(r.dir, "x[1].copy")); got != "x" {
			t.Errorf("the copy holds %q", got)
		}
	})
	t.Run("Ctrl-C starts no more", func(t *testing.T) {
		j := r.with(t).start("touch seen{}; exec sleep 600", "--each", "-j1")
		_, _ = io.WriteString(j.stdin, "1\n2\n")
		eventually(t, "a job starts", func() bool { _, err := os.Stat(filepath.Join(r.dir, "seen1")); return err == nil })
		must(t, j.Process.Signal(syscall.SIGINT))
		j.wait()
		if _, err := os.Stat(filepath.Join(r.dir, "seen2")); err == nil || j.ProcessState.Success() {
			t.Errorf("usher went on, and ended with %v", j.ProcessState)
		}
	})
	t.Run("closed output starts no more", func(t *testing.T) {
		j := r.with(t).start("echo {}", "--each")
		must(t, j.pipe.Close())
		_, _ = io.WriteString(j.stdin, "1\n")
		if got := j.wait(); got.code != 141 {
			t.Errorf("got %#v", got)
		}
	})
}
