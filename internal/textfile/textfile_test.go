package textfile_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

func readAll(raw []byte) (string, error) {
	file, err := textfile.New("f", bytes.NewReader(raw))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(file)
	return string(text), err
}

func TestGzipIsWholeOrAFault(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write([]byte("\xff\xfea\x00\n\x00\xe9\x00")); err != nil || writer.Close() != nil {
		t.Fatal("cannot compress")
	}
	raw := packed.Bytes()
	if text, err := readAll(raw); text != "a\né" || err != nil {
		t.Errorf("UTF-16 in gzip gave %q, %v", text, err)
	}
	for length := 2; length < len(raw); length++ {
		if _, err := readAll(raw[:length]); !fault.IsInput(err) || !strings.Contains(err.Error(), "cut off") {
			t.Errorf("the first %d bytes gave %v", length, err)
		}
	}
	raw[len(raw)-5]++ // in the checksum
	if _, err := readAll(raw); !fault.IsInput(err) || !strings.HasPrefix(err.Error(), "f:2: the file is damaged") {
		t.Errorf("a wrong checksum gave %v", err)
	}
}

func TestUnreadablePathsAreInputFaults(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		if _, err := textfile.Open(path); !fault.IsInput(err) || !strings.HasPrefix(err.Error(), path+": ") {
			t.Errorf("%s gave %v", path, err)
		}
	}
}
