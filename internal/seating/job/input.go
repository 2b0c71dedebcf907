package job

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/usher/usher/internal/seating/tape"
)

// readInput passes on standard input. Of a file or a pipe it takes nothing until the job reads,
// so that a job in a "while read" loop leaves the loop's lines alone, as it would here.
func (r *run) readInput() {
	defer r.input.End()
	input := r.Stdin
	if file, isFile := input.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		input = keyboard{r.terminal}
	} else if isFile {
		if first := peek(file); len(first) > 0 {
			_, _ = r.input.Write(first) // an empty tape takes it
			<-r.readsInput
			_, _ = io.ReadFull(file, first)
		}
	}
	if input != nil {
		_, _ = io.Copy(r.input, input)
	}
}

// peek returns the next bytes of a file or pipe, and leaves them there. It returns none where it cannot.
func peek(file *os.File) []byte {
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		if offset, err := file.Seek(0, io.SeekCurrent); err == nil {
			first, _ := io.ReadAll(io.NewSectionReader(file, offset, tape.ChunkBytes))
			return first
		}
	case info.Mode().Type() == os.ModeNamedPipe:
		return peekPipe(file)
	}
	return nil
}
