package textfile

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const (
	// maxZipBytes bounds a zip file, which is held in memory because its index comes last.
	maxZipBytes = 1 << 30
	// maxWindowBytes bounds the memory that a compressed file may ask for. It is above what zstd --ultra and xz -9 use.
	maxWindowBytes = 256 << 20
	oneFileFix     = "unpack it, and give the one file to read"
)

// startsWith reports whether the bytes at that offset are magic. An error is met again on reading.
func startsWith(raw *bufio.Reader, offset int, magic string) bool {
	head, _ := raw.Peek(offset + len(magic))
	return len(head) > offset && string(head[offset:]) == magic
}

// decompress returns the contents of a compressed stream, or raw itself.
func decompress(raw *bufio.Reader) (io.Reader, error) {
	switch {
	case startsWith(raw, 0, "\x1f\x8b"):
		return gzip.NewReader(raw)
	case startsWith(raw, 0, "\x28\xb5\x2f\xfd"), startsWith(raw, 0, "\x50\x2a\x4d\x18"): // pzstd starts with the second
		return zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
	case startsWith(raw, 0, "\xfd7zXZ\x00"):
		return xz.NewReader(raw, maxWindowBytes)
	case startsWith(raw, 0, "BZh") && startsWith(raw, 4, "1AY&SY"):
		return bzip2.NewReader(raw), nil
	}
	return raw, nil
}

// unpack returns the one file in an archive, a workbook's sheet as CSV, or contents itself.
func unpack(contents *bufio.Reader, sheet string) (text io.Reader, isSheet bool, err error) {
	switch {
	case startsWith(contents, 0, "PK\x03\x04"):
		return unzip(contents, sheet)
	case startsWith(contents, 257, "ustar\x00"), startsWith(contents, 257, "ustar  \x00"):
		archive := tarFile{tar.NewReader(contents)}
		if _, err := archive.nextFile(); err != nil {
			return nil, false, err
		}
		return archive, false, nil
	case startsWith(contents, 0, "PAR1\x15"):
		return nil, false, fault.Usage("is a Parquet file, which usher does not read",
			`save it as CSV, as in duckdb -c "COPY (FROM 'FILE') TO 'trace.csv'"`)
	case startsWith(contents, 0, "\xd0\xcf\x11\xe0"):
		return nil, false, fault.Usage("is an old .xls workbook, or one with a password", "save it as .xlsx with no password")
	}
	return contents, false, nil
}

// isContent is false for the files that macOS adds to an archive.
func isContent(name string) bool {
	return !strings.HasPrefix(name, "__MACOSX/") && !strings.HasPrefix(path.Base(name), ".")
}

func unzip(contents io.Reader, sheet string) (text io.Reader, isSheet bool, err error) {
	data, err := io.ReadAll(io.LimitReader(contents, maxZipBytes+1))
	if err != nil {
		return nil, false, err
	}
	if len(data) > maxZipBytes {
		return nil, false, fault.Usage("is a zip file of over 1 GiB", oneFileFix)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, false, err
	}
	var files []*zip.File
	var names []string
	for _, file := range archive.File {
		if !file.FileInfo().IsDir() && isContent(file.Name) {
			files, names = append(files, file), append(names, file.Name)
		}
	}
	switch {
	case slices.Contains(names, "xl/workbook.xml"):
		text, err = sheetAsCSV(archive, sheet)
		return text, true, err
	case slices.Contains(names, "content.xml"), slices.Contains(names, "xl/workbook.bin"):
		return nil, false, fault.Usage("is a workbook, but not .xlsx", "save it as .xlsx")
	case len(files) != 1:
		return nil, false, fault.Usage("holds "+spelling.Counted(len(files), "file")+" ("+spelling.List(names)+")", oneFileFix)
	case files[0].Flags&1 != 0:
		return nil, false, fault.Usage("has a password", oneFileFix)
	}
	text, err = files[0].Open()
	return text, false, err
}

// A tarFile reads an archive's first file, and fails at its end if another follows.
type tarFile struct{ archive *tar.Reader }

func (t tarFile) nextFile() (name string, err error) {
	for {
		header, err := t.archive.Next()
		if err != nil {
			return "", err
		}
		if header.Typeflag == tar.TypeReg && isContent(header.Name) {
			return header.Name, nil
		}
	}
}

func (t tarFile) Read(p []byte) (int, error) {
	n, err := t.archive.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	name, err := t.nextFile()
	if err == nil {
		err = fault.Usage("the archive holds another file, "+spelling.Quote(name), oneFileFix)
	}
	return n, err
}
