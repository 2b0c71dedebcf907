// Package progress tells the user how far a long run has come.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

const (
	terminalDelay = time.Second // shorter runs stay silent
	redrawEvery   = 200 * time.Millisecond
	plainEvery    = 10 * time.Second
	eraseLine     = "\r\x1b[K"
)

// Line is one line of progress: redrawn on a terminal, and printed now and then to a log.
// It is safe for concurrent use.
type Line struct {
	mutex      sync.Mutex
	out        io.Writer
	label      string
	onTerminal bool
	drawn      bool
	next       time.Time // nothing is printed before then
}

// New starts a line on out, which is normally standard error.
func New(out io.Writer, label string) *Line {
	return newLine(out, label, isTerminal(out))
}

func newLine(out io.Writer, label string, onTerminal bool) *Line {
	delay := plainEvery
	if onTerminal {
		delay = terminalDelay
	}
	return &Line{out: out, label: label, onTerminal: onTerminal, next: time.Now().Add(delay)}
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// Share reports the share of the work that is done, from 0 to 1.
func (l *Line) Share(done float64) { l.Status(fmt.Sprintf("%.0f%%", 100*done)) }

// Status reports progress in words, for work whose end is not known.
func (l *Line) Status(text string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	now := time.Now()
	switch {
	case now.Before(l.next):
	case l.onTerminal:
		fmt.Fprintf(l.out, "%s%s: %s", eraseLine, l.label, text)
		l.next, l.drawn = now.Add(redrawEvery), true
	default:
		fmt.Fprintf(l.out, "%s: %s\n", l.label, text)
		l.next = now.Add(plainEvery)
	}
}

// Done erases the line, so that what follows starts on a clean one.
func (l *Line) Done() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.drawn {
		fmt.Fprint(l.out, eraseLine)
		l.drawn = false
	}
}
