package textfile

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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

// spellDate writes a day number that dateCode marked as a date, and returns any other cell as it is.
func spellDate(cell string, from1904 bool) string {
	number, marked := strings.CutPrefix(cell, dateMark)
	if !marked {
		return cell
	}
	day, _ := strconv.ParseFloat(number, 64) // dateCode wrote it
	date, err := excelize.ExcelDateToTime(day, from1904)
	if err != nil {
		return number
	}
	// A date alone may have its time in another column.
	return strings.TrimSuffix(date.Round(time.Second).Format(time.DateTime), " 00:00:00")
}

// readSheet pads the rows to one width, as a spreadsheet does when it saves CSV.
func readSheet(book *excelize.File, name string) (*bytes.Buffer, error) {
	tooLarge := fault.Usage("the sheet is over 1 GiB as text", "delete the cells outside the table")
	rows, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return nil, err
	}
	from1904 := properties.Date1904 != nil && *properties.Date1904
	var text bytes.Buffer
	out, width := csv.NewWriter(&text), 0
	for rows.Next() {
		cells, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(spellDate(cell, from1904), "\n", " ")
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
// A date is marked as one, a time becomes 9:30:00, and any other number stays as it is stored.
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

const (
	// dateCode only marks a day number, since excelize takes ten times as long to spell a date as to read its row.
	dateCode = `"` + dateMark + `"0.00000000`
	dateMark = "\ue000"
	timeCode = "[h]:mm:ss"
)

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
