package textfile

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const (
	// maxWorkbookBytes bounds a workbook once unpacked, and its sheet as CSV.
	maxWorkbookBytes = 1 << 30
	// maxRows and maxColumns are Excel's own limits.
	maxRows    = 1 << 20
	maxColumns = 1 << 14
)

var errWorkbookSize = errors.New("it is over 1 GiB once unpacked")

// A workbook is an .xlsx file (ECMA-376). It is read here because excelize costs every usher process 3 MB
// at start, and xlsxreader misreads durations and 1904 dates, and takes a damaged sheet for a short one.
type workbook struct {
	parts         map[string]*zip.File // by name in lower case
	bytesRead     uint64
	sheets        []worksheet
	sharedStrings []string
	styles        []numberKind
	dayZero       time.Time
}

type worksheet struct {
	name, part string
	visible    bool
}

// sheetAsCSV returns the sheet with that name, or else the only one with data, with a line for each row.
func sheetAsCSV(archive *zip.Reader, name string) (io.Reader, error) {
	book, err := openWorkbook(archive)
	if err != nil {
		return nil, unreadable(err)
	}
	var names []string
	for _, sheet := range book.sheets {
		names = append(names, sheet.name)
	}
	if name != "" {
		i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
		if i < 0 {
			return nil, fault.Usage("has no sheet called "+spelling.Quote(name), spelling.Hint(names, name))
		}
		return book.readSheet(book.sheets[i])
	}
	filled := &bytes.Buffer{}
	for _, sheet := range book.sheets {
		if !sheet.visible {
			continue
		}
		rows, err := book.readSheet(sheet)
		switch {
		case err != nil:
			return nil, err
		case rows.Len() > 0 && filled.Len() > 0:
			return nil, fault.Usage("has several sheets ("+spelling.List(names)+")", "name the trace's with --sheet NAME")
		case rows.Len() > 0:
			filled = rows
		}
	}
	return filled, nil
}

func unreadable(err error) error {
	if fault.IsInput(err) {
		return err
	}
	return fault.Usage("the workbook cannot be read ("+err.Error()+")", `save its sheet as "CSV UTF-8"`)
}

// An element is the start of an XML element, whose contents may be decoded or left to the walk.
type element struct {
	xml.StartElement
	decoder *xml.Decoder
}

func (e element) attribute(name string) string {
	for _, attribute := range e.Attr {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

// walk streams the elements of a part to visit.
func (b *workbook) walk(part string, visit func(element) error) error {
	file := b.parts[strings.ToLower(part)]
	if file == nil {
		return fmt.Errorf("its part %s is missing", spelling.Quote(part))
	}
	b.bytesRead += file.UncompressedSize64 // many sheets may name one part
	if b.bytesRead > maxWorkbookBytes {
		return errWorkbookSize
	}
	contents, err := file.Open()
	if err != nil {
		return err
	}
	defer contents.Close()
	decoder := xml.NewDecoder(contents)
	decoder.CharsetReader = func(name string, raw io.Reader) (io.Reader, error) {
		encoding, err := htmlindex.Get(name)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(raw), nil
	}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if start, ok := token.(xml.StartElement); ok {
			err = visit(element{start, decoder})
		}
		if err != nil {
			return err
		}
	}
}

func openWorkbook(archive *zip.Reader) (*workbook, error) {
	b := &workbook{parts: map[string]*zip.File{}, dayZero: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)}
	room := uint64(maxWorkbookBytes)
	for _, file := range archive.File {
		if file.UncompressedSize64 > room { // archive/zip refuses to read beyond the stated size
			return nil, errWorkbookSize
		}
		room -= file.UncompressedSize64
		b.parts[strings.ToLower(file.Name)] = file
	}
	partByID, partByType := map[string]string{}, map[string]string{}
	err := b.walk("xl/_rels/workbook.xml.rels", func(e element) error {
		part, absolute := strings.CutPrefix(e.attribute("Target"), "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		partByID[e.attribute("Id")], partByType[path.Base(e.attribute("Type"))] = part, part
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = b.walk("xl/workbook.xml", func(e element) error {
		switch e.Name.Local {
		case "workbookPr":
			if from1904, _ := strconv.ParseBool(e.attribute("date1904")); from1904 {
				b.dayZero = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
			}
		case "sheet":
			visible := cmp.Or(e.attribute("state"), "visible") == "visible"
			b.sheets = append(b.sheets, worksheet{e.attribute("name"), partByID[e.attribute("id")], visible})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Either part may be absent, and a cell that needs it is then refused.
	for kind, visit := range map[string]func(element) error{"styles": b.readStyles, "sharedStrings": b.readString} {
		part := cmp.Or(partByType[kind], "xl/"+kind+".xml")
		if b.parts[strings.ToLower(part)] == nil {
			continue
		}
		if err := b.walk(part, visit); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *workbook) readString(e element) error {
	if e.Name.Local != "si" {
		return nil
	}
	var text richText
	err := e.decoder.DecodeElement(&text, &e.StartElement)
	b.sharedStrings = append(b.sharedStrings, text.String())
	return err
}

func (b *workbook) readStyles(e element) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var sheet struct {
		Custom []format `xml:"numFmts>numFmt"`
		Styles []format `xml:"cellXfs>xf"`
	}
	if err := e.decoder.DecodeElement(&sheet, &e.StartElement); err != nil {
		return err
	}
	custom := map[int]numberKind{}
	for _, format := range sheet.Custom {
		custom[format.ID] = kindOfFormat(format.ID, format.Code)
	}
	for _, style := range sheet.Styles {
		kind, ok := custom[style.ID]
		if !ok {
			kind = kindOfFormat(style.ID, "")
		}
		b.styles = append(b.styles, kind)
	}
	return nil
}

// readSheet returns a sheet as CSV, or nothing if it has no data.
func (b *workbook) readSheet(sheet worksheet) (*bytes.Buffer, error) {
	var table sheetText
	table.out = csv.NewWriter(&table.text)
	err := b.walk(sheet.part, func(e element) error {
		switch e.Name.Local {
		case "row":
			return table.startRow(e.attribute("r"))
		case "c":
			var c cell
			if err := e.decoder.DecodeElement(&c, &e.StartElement); err != nil {
				return err
			}
			value, err := b.spell(c)
			if err != nil {
				return err
			}
			return table.add(c.Reference, value)
		case "extLst", "AlternateContent", "controls", "oleObjects": // their anchors have row elements too
			return e.decoder.Skip()
		}
		return nil
	})
	if err != nil {
		return nil, unreadable(err)
	}
	table.endRow()
	if table.width == 0 {
		return &bytes.Buffer{}, nil
	}
	table.out.Flush()
	return &table.text, nil
}

// sheetText writes rows as CSV. It fills in the rows and cells that a sheet leaves out, and pads each row to the
// widest so far.
type sheetText struct {
	text                         bytes.Buffer
	out                          *csv.Writer
	cells                        []string
	row, column, width, rowBytes int // row and column count from 1
}

func (s *sheetText) endRow() {
	if s.row == 0 {
		return
	}
	s.width = max(s.width, len(s.cells))
	if len(s.cells) > 0 {
		s.cells = append(s.cells, make([]string, s.width-len(s.cells))...)
	}
	_ = s.out.Write(s.cells) // a buffer takes all
	s.cells, s.column, s.rowBytes = s.cells[:0], 0, 0
}

// startRow moves to the row with that number, or to the next if it has none.
func (s *sheetText) startRow(number string) error {
	row, err := strconv.Atoi(cmp.Or(number, strconv.Itoa(s.row+1)))
	if err != nil || row <= s.row || row > maxRows {
		return fmt.Errorf("row %.10s is out of order, or beyond row %d", number, maxRows)
	}
	for ; s.row < row; s.row++ {
		s.endRow()
	}
	return nil
}

// add puts a value in the column of a reference such as AB12, or in the next if there is none.
func (s *sheetText) add(reference, value string) error {
	column := 0
	for _, letter := range strings.ToUpper(reference) {
		if 'A' <= letter && letter <= 'Z' && column <= maxColumns {
			column = column*26 + int(letter-'A') + 1
		}
	}
	s.column = cmp.Or(column, s.column+1)
	if s.row == 0 || s.column > maxColumns {
		return fmt.Errorf("cell %.10s is outside the sheet", reference)
	}
	if value == "" {
		return nil
	}
	s.rowBytes += len(value)
	if s.text.Len()+s.rowBytes > maxWorkbookBytes {
		return fault.Usage("the sheet is over 1 GiB as text", "delete the cells outside the table")
	}
	s.cells = append(s.cells, make([]string, max(0, s.column-len(s.cells)))...)
	s.cells[s.column-1] = strings.ReplaceAll(value, "\n", " ")
	return nil
}
