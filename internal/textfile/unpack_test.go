package textfile_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/xuri/excelize/v2"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

const table = "id,cpu\na,1\n"

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func open(t *testing.T, raw []byte, opts textfile.Options) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	check(os.WriteFile(path, raw, 0o600))
	file, err := opts.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	return string(text), err
}

func compressed(text []byte, newWriter func(io.Writer) io.WriteCloser) []byte {
	var out bytes.Buffer
	writer := newWriter(&out)
	must(writer.Write(text))
	check(writer.Close())
	return out.Bytes()
}

func zipped(names ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range names {
		must(io.WriteString(must(archive.Create(name)), table))
	}
	check(archive.Close())
	return out.Bytes()
}

func tarred(names ...string) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, name := range names {
		check(archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(table))}))
		must(io.WriteString(archive, table))
	}
	check(archive.Close())
	return compressed(out.Bytes(), func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func packings() map[string][]byte {
	return map[string][]byte{
		"zstd":   compressed([]byte(table), func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }),
		"xz":     must(hex.DecodeString("fd377a585a000004e6d6b4460200210116000000742fe5a301000a69642c6370750a612c310a00004fe12da0ea63c1be0001230bc21bfd091fb6f37d010000000004595a")),
		"bzip2":  must(hex.DecodeString("425a68393141592653594803a2d100000459800010000420002c2042002000220d18420c9889bc89c61cf1772453850904803a2d10")),
		"zip":    zipped("jobs/a.csv", "__MACOSX/jobs/._a.csv"),
		"tar.gz": tarred("._a.csv", "a.csv"),
	}
}

func TestEachPackingIsWholeOrAFault(t *testing.T) {
	for name, raw := range packings() {
		if text, err := open(t, raw, textfile.Options{}); text != table || err != nil {
			t.Errorf("%s gave %q, %v", name, text, err)
		}
		for length := 12; length < len(raw); length++ {
			if text, err := open(t, raw[:length], textfile.Options{}); text != table && !fault.IsInput(err) {
				t.Errorf("the first %d bytes of %s gave %q, %v", length, name, text, err)
			}
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for want, raw := range map[string][]byte{
		"holds 2 files (a.csv, b.csv)": zipped("a.csv", "b.csv"),
		`another file, "b.csv"`:        tarred("a.csv", "b.csv"),
		"not .xlsx":                    zipped("mimetype", "content.xml"),
		"Parquet":                      []byte("PAR1\x15\x04\x15"),
		".xls workbook":                []byte("\xd0\xcf\x11\xe0\xa1\xb1"),
	} {
		if _, err := open(t, raw, textfile.Options{}); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestANamedEncodingIsRead(t *testing.T) {
	for _, c := range []struct{ encoding, raw, want string }{
		{"windows-1252", "M\xfcller \x80", "Müller €"}, {"CP1252", "\xef\xbb\xbfMüller", "Müller"},
		{"shift_jis", "\x93\x8c\x8b\x9e", "東京"}, {"utf-16le", "a\x00\xe9\x00", "aé"}, {"utf-8", "\xfc", "\xfc"},
	} {
		if text, err := open(t, []byte(c.raw), textfile.Options{Encoding: c.encoding}); text != c.want || err != nil {
			t.Errorf("%s gave %q, %v", c.encoding, text, err)
		}
	}
	if _, err := open(t, nil, textfile.Options{Encoding: "klingon"}); !fault.IsInput(err) {
		t.Errorf("an unknown encoding gave %v", err)
	}
}

// workbook has a table whose formats hide digits, and a sheet for each of others.
func workbook(others ...string) []byte {
	book := excelize.NewFile()
	created := time.Date(2026, 2, 3, 4, 5, 6, 0, time.UTC)
	check(book.SetSheetRow("Sheet1", "A2", &[]string{"id", "created", "day", "ran", "price", "unix", "deleted"}))
	check(book.SetSheetRow("Sheet1", "A3", &[]any{"é, b", created, created.Truncate(24 * time.Hour), 1.5, 0.0855, 1769986860123}))
	for cell, style := range map[string]*excelize.Style{
		"B3": {NumFmt: 14}, "C3": {CustomNumFmt: new("dd.mm.yy")}, "D3": {CustomNumFmt: new("[h]:mm")},
		"E3": {CustomNumFmt: new(`#,##0.00\ "USD";[Red]\-0.00`)}, "F3": {NumFmt: 11},
	} {
		check(book.SetCellStyle("Sheet1", cell, cell, must(book.NewStyle(style))))
	}
	must(book.NewSheet("Empty"))
	for _, name := range others {
		must(book.NewSheet(name))
		check(book.SetCellValue(name, "A1", "notes"))
	}
	return must(book.WriteToBuffer()).Bytes()
}

func TestAWorkbookGivesItsValuesAndNotWhatItShows(t *testing.T) {
	const want = "\nid,created,day,ran,price,unix,deleted\n\"é, b\",2026-02-03 04:05:06,2026-02-03,36:00:00,0.0855,1769986860123,\n"
	if text, err := open(t, workbook(), textfile.Options{Encoding: "latin1"}); text != want || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
	if _, err := open(t, workbook("Notes"), textfile.Options{}); !fault.IsInput(err) || !strings.Contains(err.Error(), "--sheet") {
		t.Errorf("two sheets gave %v", err)
	}
	if text, err := open(t, workbook("Notes"), textfile.Options{Sheet: "sheet1"}); text != want || err != nil {
		t.Errorf("the named sheet gave %q, %v", text, err)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(workbook())
	for _, raw := range packings() {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if _, err := open(t, raw, textfile.Options{}); err != nil && !fault.IsInput(err) {
			t.Errorf("not an input fault: %v", err)
		}
	})
}
