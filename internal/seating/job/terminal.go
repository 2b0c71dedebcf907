package job

import (
	"bytes"
	"cmp"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/usher/usher/internal/seating/wire"
)

const foregroundPoll = 200 * time.Millisecond // no signal tells a running process of "fg"

// A terminal is the user's, as far as a job is to have it. A nil one is none.
type terminal struct {
	wire.Terminal
	screen int // the descriptor of an output that goes to it

	mutex         sync.Mutex
	wantsRaw      bool
	saved         *term.State // while it is raw
	isInterrupted bool        // Ctrl-C has been typed
}

// UseTerminal gives the job a terminal for each of its outputs that is one here. If its input is one too,
// and its standard output, the job gets the keys as they are typed.
func (j *Job) UseTerminal() {
	t := &terminal{screen: unix.Stderr}
	t.Stdout, t.Stderr = term.IsTerminal(unix.Stdout), term.IsTerminal(unix.Stderr)
	if t.Stdout {
		t.screen, t.Stdin = unix.Stdout, term.IsTerminal(unix.Stdin)
	}
	settings, err := unix.IoctlGetTermios(t.screen, wire.GetTermios)
	if err != nil {
		return
	}
	if isInForeground() { // otherwise these are the settings of a shell's line editor
		t.Keys = map[string]byte{}
		for name, place := range wire.ControlKeys {
			t.Keys[name] = settings.Cc[place]
		}
	}
	j.terminal = t
}

// IsInteractive reports whether someone is there to type Ctrl-C.
func IsInteractive() bool { return term.IsTerminal(unix.Stdin) }

func isInForeground() bool {
	group, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err != nil || int32(group) == int32(unix.Getpgrp()) // a terminal that is not ours to control has no job control
}

func (t *terminal) describe(spec *wire.Spec) {
	if t == nil {
		return
	}
	spec.Terminal = t.Terminal
	spec.Terminal.Size = t.size()
	for _, name := range []string{"TERM", "COLORTERM", "NO_COLOR"} {
		if value, isSet := os.LookupEnv(name); isSet {
			spec.Env = append(spec.Env, name+"="+value)
		}
	}
	if t.Stdout && !t.Stdin { // a pager would wait for keys that cannot come
		spec.Env = append(spec.Env, "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat")
	}
}

func (t *terminal) size() wire.Size {
	if t == nil {
		return wire.Size{}
	}
	columns, rows, _ := term.GetSize(t.screen)
	return wire.Size{Rows: uint16(rows), Columns: uint16(columns)}
}

func (t *terminal) wantRaw(isWanted bool) {
	t.adjust(func() { t.wantsRaw = isWanted })
}

// adjust makes a change, and then has the terminal raw if that is wanted and this process is in the foreground.
func (t *terminal) adjust(change func()) {
	if t == nil || !t.Stdin {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	change()
	switch {
	case !isInForeground():
		t.saved = nil // the shell has put its own settings back
	case t.wantsRaw && t.saved == nil:
		t.saved, _ = term.MakeRaw(unix.Stdin)
	case !t.wantsRaw && t.saved != nil:
		_ = term.Restore(unix.Stdin, t.saved)
		t.saved = nil
	}
}

func (t *terminal) hasSeenInterrupt() (hasSeen bool) {
	t.adjust(func() { hasSeen = t.isInterrupted })
	return hasSeen
}

// A keyboard reads standard input only in the foreground, since a read in the background would stop usher.
type keyboard struct{ *terminal }

func (k keyboard) Read(p []byte) (int, error) {
	for {
		k.adjust(func() {})
		var ready unix.FdSet
		ready.Set(unix.Stdin)
		timeout := unix.NsecToTimeval(foregroundPoll.Nanoseconds())
		if n, _ := unix.Select(1, &ready, nil, nil, &timeout); n <= 0 {
			continue
		}
		if !isInForeground() {
			time.Sleep(foregroundPoll)
			continue
		}
		n, err := os.Stdin.Read(p)
		k.adjust(func() {
			if bytes.IndexByte(p[:n], cmp.Or(k.Keys["intr"], 'C'-'@')) >= 0 {
				k.isInterrupted = true
			}
		})
		return n, err
	}
}
