package textfile_test

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

// rawWorkbook has those rows in a visible and in a hidden sheet. Style 1 is a date, and style 2 a time.
func rawWorkbook(properties, rows string, extra ...*zip.FileHeader) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, text := range map[string]string{
		"xl/workbook.xml": `<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">` +
			`<workbookPr ` + properties + `/><sheets><sheet name="Old" state="hidden" r:id="a"/>` +
			`<sheet name="Jobs" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Target="/xl/worksheets/a.xml"/></Relationships>`,
		"xl/styles.xml":              `<styleSheet><cellXfs><xf/><xf numFmtId="22"/><xf numFmtId="46"/></cellXfs></styleSheet>`,
		"xl/sharedStrings.xml":       `<sst><si><t>45000</t></si><si><r><t>東</t></r><r><t>京</t></r><rPh><t>とう</t></rPh></si></sst>`,
		"xl/worksheets/a.xml":        `<worksheet><sheetData>` + rows + `</sheetData></worksheet>`,
	} {
		must(io.WriteString(must(archive.Create(name)), text))
	}
	for _, header := range extra {
		must(archive.CreateRaw(header))
	}
	check(archive.Close())
	return out.Bytes()
}

var sheetCases = []struct{ properties, rows, want string }{
	{``, `<row><c s="1"><v>46056.170208333331</v></c><c s="1"><v>46056.999999999</v></c></row>`, "2026-02-03 04:05:06,2026-02-04\n"},
	{`date1904="1"`, `<row><c s="1"><v>44594.5</v></c><c s="2"><v>1.5</v></c></row>`, "2026-02-03 12:00:00,36:00:00\n"},
	{`date1904="true"`, `<row><c s="1" t="d"><v>2026-02-03T04:05:06Z</v></c></row>`, "2026-02-03 04:05:06\n"},
	{``, `<row><c s="2"><v>-0.25</v></c><c s="2"><v>6.9444444444444404E-4</v></c></row>`, "-6:00:00,0:01:00\n"},
	{``, `<row><c s="1" t="s"><v>0</v></c><c t="s"><v>1</v></c></row>`, "45000,東京\n"},
	{``, `<row><c t="inlineStr"><is><r><t>a_x000A_</t></r><r><t>_x005F_x0041_</t></r></is></c></row>`, "a _x0041_\n"},
	{``, `<row><c><f>1+1</f><v>2</v></c><c t="str"><f>A9</f><v>007</v></c><c t="b"><v>1</v></c><c t="e"><v>#N/A</v></c></row>`, "2,007,TRUE,#N/A\n"},
	{``, `<row><c><v>8.5500000000000007E-2</v></c><c><v>1769986860123456789</v></c><c><v>1.769986860123456E+15</v></c></row>`, "0.0855,1769986860123456789,1769986860123456\n"},
	{``, `<row r="2"><c r="C2"><v>1</v></c><c r="F2" s="1"/></row><row r="4"><c r="B4"><v>2</v></c></row>`, "\n,,1\n\n,2,\n"},
}

func TestEachKindOfCellIsRead(t *testing.T) {
	for _, c := range sheetCases {
		if text, err := open(t, rawWorkbook(c.properties, c.rows), textfile.Options{}); text != c.want || err != nil {
			t.Errorf("%s gave %q, %v, want %q", c.rows, text, err, c.want)
		}
	}
}

func TestADamagedOrHugeWorkbookIsRefused(t *testing.T) {
	for want, raw := range map[string][]byte{
		"XML syntax error":       rawWorkbook("", `<row><c><v>1</v></c></row><row>`),
		"text that is missing":   rawWorkbook("", `<row><c t="s"><v>2</v></c></row>`),
		"format that is missing": rawWorkbook("", `<row><c s="3"><v>46056</v></c></row>`),
		"row 1 is out of order":  rawWorkbook("", `<row r="2"/><row r="1"/>`),
		"beyond row 1048576":     rawWorkbook("", `<row r="2000000000"/>`),
		"outside the sheet":      rawWorkbook("", `<row><c r="ZZZZZZZZZZZZZZZ1"><v>1</v></c></row>`),
		"1 GiB once unpacked":    rawWorkbook("", "", &zip.FileHeader{Name: "xl/big.xml", UncompressedSize64: 1 << 30}),
	} {
		if _, err := open(t, raw, textfile.Options{}); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// FuzzSheet changes the XML itself, which a zip file's checksums keep FuzzOpen from reaching.
func FuzzSheet(f *testing.F) {
	for _, c := range sheetCases {
		f.Add(c.properties, c.rows)
	}
	f.Fuzz(func(t *testing.T, properties, rows string) {
		if _, err := open(t, rawWorkbook(properties, rows), textfile.Options{}); err != nil && !fault.IsInput(err) {
			t.Errorf("not an input fault: %v", err)
		}
	})
}
