package textfile

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// maxWorkbookBytes bounds a workbook once unpacked, and its sheet as CSV.
const maxWorkbookBytes = 1 << 30

// sheetAsCSV returns the sheet with that name, or else the only one with data, with a line for each row.
func sheetAsCSV(data []byte, sheet string) (text io.Reader, err error) {
	defer func() {
		if cause := recover(); cause != nil { // excelize trusts some of a workbook's indexes
			err = fmt.Errorf("%v", cause)
		}
	}()
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxWorkbookBytes})
	if err != nil {
		return nil, fault.Usage("the workbook cannot be read ("+err.Error()+")", `save its sheet as "CSV UTF-8"`)
	}
	defer book.Close()
	if err := showWholeValues(book); err != nil {
		return nil, err
	}
	names := book.GetSheetList()
	if sheet != "" {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, sheet) })
		if i < 0 {
			return nil, fault.Usage("has no sheet called "+spelling.Quote(sheet), spelling.Hint(names, sheet))
		}
		return readSheet(book, names[i])
	}
	filled := &bytes.Buffer{}
	for _, name := range names {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		rows, err := readSheet(book, name)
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

var midnight = regexp.MustCompile(`^\d{4}-\d\d-\d\d 00:00:00$`)

// readSheet pads the rows to one width, as a spreadsheet does when it saves CSV.
func readSheet(book *excelize.File, name string) (*bytes.Buffer, error) {
	tooLarge := fault.Usage("the sheet is over 1 GiB as text", "delete the cells outside the table")
	rows, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var text bytes.Buffer
	out, width := csv.NewWriter(&text), 0
	for rows.Next() {
		cells, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			if midnight.MatchString(cell) { // a date alone, whose time may be in another column
				cell = cell[:len("2006-01-02")]
			}
			cells[i] = strings.ReplaceAll(cell, "\n", " ")
		}
		width = max(width, len(cells))
		if len(cells) > 0 {
			cells = append(cells, make([]string, width-len(cells))...)
		}
		_ = out.Write(cells) // a buffer takes all
		if text.Len() > maxWorkbookBytes {
			return nil, tooLarge
		}
	}
	if width > 0 {
		out.Flush()
		return &text, rows.Error()
	}
	return &bytes.Buffer{}, rows.Error()
}

// showWholeValues replaces the workbook's number formats, which round sums and hide seconds or years.
// A date becomes 2024-01-31 09:30:00, a time 9:30:00, and any other number stays as it is stored.
func showWholeValues(book *excelize.File) error {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return nil
	}
	styles := len(book.Styles.CellXfs.Xf)
	const noSuchFormat = 1 << 20
	ids := map[string]*int{"": new(noSuchFormat)}
	for _, code := range []string{dateCode, timeCode} {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		if err != nil {
			return err
		}
		ids[code] = book.Styles.CellXfs.Xf[style].NumFmtID
	}
	custom := map[int]string{}
	for _, format := range book.Styles.NumFmts.NumFmt {
		custom[format.NumFmtID] = format.FormatCode
	}
	for i := range styles {
		style := &book.Styles.CellXfs.Xf[i]
		id := *cmp.Or(style.NumFmtID, new(0))
		style.NumFmtID = ids[wholeFormat(id, custom[id])]
	}
	return nil
}

const dateCode, timeCode = "yyyy-mm-dd hh:mm:ss", "[h]:mm:ss"

// literals are the parts of a format code that do not show the value: text, colours and locales.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^hms\]][^\]]*\]|\[magenta\]|general`)

// wholeFormat returns dateCode, timeCode or "" for a number format. The built-in ids are those of ECMA-376, 18.8.30.
func wholeFormat(id int, code string) string {
	letters := literals.ReplaceAllString(strings.ToLower(code), "")
	switch {
	case strings.ContainsAny(letters, "yd"):
		return dateCode
	case strings.ContainsAny(letters, "hs"):
		return timeCode
	case code != "":
		return ""
	case 18 <= id && id <= 21, 32 <= id && id <= 35, 45 <= id && id <= 47:
		return timeCode
	case 14 <= id && id <= 22, 27 <= id && id <= 36, 50 <= id && id <= 58:
		return dateCode
	}
	return ""
}
