package each

import (
	"bytes"
	"io"
	"os"
	"sync"
)

const spoolMemoryBytes = 16 << 10

// A spool holds a job's output until its turn: the start in memory, and the rest in a file with no name.
type spool struct {
	mutex     sync.Mutex // a job that was given up may still be writing
	start     bytes.Buffer
	rest      *os.File
	written   int
	isDrained bool
}

func (s *spool) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isDrained {
		return len(p), nil
	}
	s.written += len(p)
	if s.rest == nil {
		if s.start.Len()+len(p) <= spoolMemoryBytes {
			return s.start.Write(p)
		}
		file, err := os.CreateTemp("", "usher-output-")
		if err != nil {
			return 0, err
		}
		s.rest = file
		_ = os.Remove(file.Name())
	}
	return s.rest.Write(p)
}

func (s *spool) size() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.written
}

// drain writes out all that the spool holds, and frees it.
func (s *spool) drain(w io.Writer) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.isDrained = true
	var contents io.Reader = &s.start
	if s.rest != nil {
		defer s.rest.Close()
		contents = io.MultiReader(contents, io.NewSectionReader(s.rest, 0, int64(s.written)))
	}
	_, err := io.Copy(w, contents)
	return err
}
