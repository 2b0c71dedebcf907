package job

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/tape"
)

func peekPipe(pipe *os.File) []byte {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer reader.Close()
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Tee(int(pipe.Fd()), int(writer.Fd()), tape.ChunkBytes, 0)
	}
	_ = writer.Close()
	first, _ := io.ReadAll(reader)
	return first
}
