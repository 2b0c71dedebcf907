// Package transfer moves files to and from a job, as tar archives.
package transfer

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const tagRecord = "USHER.tag"

// Pack archives files. Sockets, pipes and devices are left out, as are files that have gone since they were listed.
func Pack(w io.Writer, files []File) error {
	buffered := bufio.NewWriterSize(w, 128<<10)
	archive := tar.NewWriter(buffered)
	for _, file := range files {
		if err := add(archive, file); err != nil && !IsGone(err) {
			return err
		}
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

func add(archive *tar.Writer, file File) (err error) {
	// PAX keeps the fractions of a second, which make compares.
	header := &tar.Header{Name: file.Name, Mode: int64(file.Mode & 0o777), ModTime: time.Unix(0, file.ModifiedNano), Format: tar.FormatPAX}
	if file.Tag != "" {
		header.PAXRecords = map[string]string{tagRecord: file.Tag}
	}
	switch file.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return addContents(archive, header, file.Path)
	case unix.S_IFLNK:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(file.Path); err != nil {
			return err
		}
	case unix.S_IFDIR:
		header.Typeflag = tar.TypeDir
	default:
		return nil
	}
	return archive.WriteHeader(header)
}

func addContents(archive *tar.Writer, header *tar.Header, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat() // an editor may have replaced it since it was listed
	if err != nil {
		return err
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(archive, file, header.Size); err != nil {
		return fmt.Errorf("%s: %w", header.Name, err)
	}
	return nil
}
