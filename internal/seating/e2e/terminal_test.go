package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/usher/usher/internal/seating/launch"
)

// A console is an interactive bash on a pseudo-terminal, in which "run" is usher run.
type console struct {
	t      *testing.T
	master *os.File
	mutex  sync.Mutex
	unread string
}

func (r *rig) console() *console {
	bash, err := exec.LookPath("bash")
	if err != nil {
		r.t.Skip(err)
	}
	cmd := r.command(r.on("run")...)
	write(r.t, filepath.Join(r.home, "rc"), "set -b; PS1='prompt> '; alias run="+launch.Quote(launch.Line(cmd.Args)), 0o600)
	cmd.Path, cmd.Args = bash, []string{"bash", "--noediting", "--rcfile", filepath.Join(r.home, "rc")}
	cmd.Env = append(cmd.Env, "TERM=xterm-256color", "HISTFILE=/dev/null")
	c := &console{t: r.t}
	c.master, err = pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100})
	must(r.t, err)
	r.t.Cleanup(func() {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), c.master.Close()
		if r.t.Failed() {
			r.t.Logf("unread on the screen: %q", c.unread)
		}
	})
	go func() {
		for chunk := make([]byte, 4096); ; {
			n, err := c.master.Read(chunk)
			if err != nil {
				return
			}
			c.mutex.Lock()
			c.unread += string(chunk[:n])
			c.mutex.Unlock()
		}
	}()
	c.send("", "prompt> ")
	return c
}

// send types keys, and waits for each text in turn.
func (c *console) send(keys string, texts ...string) {
	c.t.Helper()
	_, err := c.master.WriteString(keys)
	must(c.t, err)
	for _, text := range texts {
		eventually(c.t, "the screen shows "+text, func() (found bool) {
			c.mutex.Lock()
			defer c.mutex.Unlock()
			if _, rest, ok := strings.Cut(c.unread, text); ok {
				c.unread, found = rest, true
			}
			return found
		})
	}
}

func TestAJobGetsTheUsersTerminal(t *testing.T) {
	r := newRig(t, 1)
	cable := r.cable(r.Hosts[0])
	r.warm()
	c := r.console()
	const prompt = "prompt> "
	c.send("stty erase ^H; stty -g >before\n", prompt)
	c.send(`run sh -c 'test -t 0 -a -t 1 -a -t 2 && echo $TERM $(stty size </dev/tty); read x; echo "<$x>"; exit 7'; echo code=$?`+"\n", "xterm-256color 30 100\r\n")
	c.send("ab\bc\r", "<ac>\r\n", "code=7", prompt)
	c.send("run no-such-program; echo code=$?\n", "command not found", "code=127", prompt)

	// A key arrives without Enter, and a new window size at once; both also after a cut.
	c.send(`run sh -c 'trap "stty size" WINCH; stty -icanon -echo; echo $((6*7)); until [ -e go ]; do sleep 0.05; done; echo "<$(head -c1)>"'`+"\n", "42")
	must(t, pty.Setsize(c.master, &pty.Winsize{Rows: 40, Cols: 120}))
	c.send("", "40 120")
	cable.cut()
	c.send("", "reconnected")
	write(t, filepath.Join(r.dir, "go"), "", 0o600)
	c.send("q", "<q>", prompt)

	// As in gdb, Ctrl-C may be caught any number of times. Otherwise it also ends the shell's loop.
	c.send(`run sh -c 'n=0; trap "echo caught \$((n+=1))" INT; echo $((6*7)); until [ $n = 3 ]; do sleep 0.05; done; true'; echo code=$?`+"\n", "42")
	c.send("\x03", "caught 1")
	c.send("\x03", "caught 2")
	c.send("\x03", "caught 3", "code=0", prompt)
	c.send(`for i in 1 2; do run sh -c 'echo $((6*7)); exec sleep 600'; done`+"\n", "42")
	c.send("\x03", prompt)

	c.send(`run sh -c 'echo $$ >pid; echo $((6*7)); exec tr a-z A-Z'`+"\n", "42")
	c.send("\x1a", "Stopped", prompt)
	if pid, _ := strconv.Atoi(r.contents("pid")); state(pid) != "T" {
		t.Errorf("after Ctrl-Z the job's state is %s", state(pid))
	}
	c.send("stty -g | cmp - before; echo same=$?\n", "same=0", prompt)
	c.send("fg\n", "exec tr")
	c.send("hello\n", "HELLO")
	c.send("\x04", prompt)

	// In the background it neither stops nor takes the shell's keys.
	c.send(`run sh -c 'echo $((6*7)); until [ -e stop ]; do sleep 0.05; done' &`+"\n", "42")
	c.send("touch stop\n", "Done")

	// Whatever is redirected stays byte for byte, and the rest is still a terminal.
	c.send(`printf 'a\r\n\3\4\n' >in; run sh -c 'cat; test -t 2' <in >out && cmp in out; echo same=$?`+"\n", "same=0", prompt)
	c.send(`run sh -c 'test -t 1 && cmp - in && cat in >&2' <in 2>out && cmp in out; echo same=$?`+"\n", "same=0", prompt)
	c.send(`run sh -c 'test -t 0 && cat in >&2' 2>out && cmp in out; echo same=$?`+"\n", "same=0", prompt)
	c.send("run --no-terminal test -t 1; echo code=$?; stty -g | cmp - before; echo same=$?\n", "code=1", "same=0")
}
