package textfile

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A cell is a worksheet's c element. A formula's last result is its Value.
type cell struct {
	Reference string   `xml:"r,attr"`
	Type      string   `xml:"t,attr"`
	Style     int      `xml:"s,attr"`
	Value     string   `xml:"v"`
	Inline    richText `xml:"is"`
}

// richText leaves out phonetic guides, which are no part of the text.
type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

func (r richText) String() string { return unescape(r.Text + strings.Join(r.Runs, "")) }

// escapes are how a workbook stores the characters that XML cannot hold.
var escapes = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapes.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16) // the pattern took four hexadecimal digits
		return string(rune(code))
	})
}

// spell returns a cell's whole value, since its format may round a sum or hide seconds or years.
func (b *workbook) spell(c cell) (string, error) {
	switch {
	case c.Type == "inlineStr" && c.Value == "":
		return c.Inline.String(), nil
	case c.Value == "":
		return "", nil
	case c.Type == "s":
		i, err := strconv.Atoi(strings.TrimSpace(c.Value))
		if err != nil || i < 0 || i >= len(b.sharedStrings) {
			return "", fmt.Errorf("cell %.10s refers to text that is missing", c.Reference)
		}
		return b.sharedStrings[i], nil
	case c.Type == "b" && c.Value == "1":
		return "TRUE", nil
	case c.Type == "b" && c.Value == "0":
		return "FALSE", nil
	case c.Type == "d":
		if date, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(c.Value, "Z")); err == nil {
			return spellDate(date), nil
		}
	case c.Type == "n", c.Type == "":
		kind := plainNumber
		if 0 <= c.Style && c.Style < len(b.styles) {
			kind = b.styles[c.Style]
		} else if c.Style != 0 { // it may be a date
			return "", fmt.Errorf("cell %.10s refers to a format that is missing", c.Reference)
		}
		return spellNumber(strings.TrimSpace(c.Value), kind, b.dayZero), nil
	}
	return unescape(c.Value), nil
}

// spellDate leaves out midnight, since a date alone may have its time in another column.
func spellDate(date time.Time) string {
	return strings.TrimSuffix(date.Round(time.Second).Format(time.DateTime), " 00:00:00")
}

func spellNumber(stored string, kind numberKind, dayZero time.Time) string {
	const (
		secondsPerDay = 24 * 60 * 60
		maxDays       = 1e9 // keeps the seconds exact
	)
	number, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return stored
	}
	seconds := int64(math.Round(math.Abs(number) * secondsPerDay))
	switch {
	case kind == dateNumber && 0 <= number && number < maxDays:
		return spellDate(time.Unix(dayZero.Unix()+seconds, 0).UTC())
	case kind == timeNumber && math.Abs(number) < maxDays:
		clock := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
		if number < 0 && seconds > 0 {
			return "-" + clock
		}
		return clock
	case !strings.ContainsAny(stored, ".eE"): // a long id or timestamp keeps every digit
		return stored
	case math.Abs(number) < 1e15:
		// A spreadsheet keeps 15 digits, and stores 0.0855 as 8.5500000000000007E-2.
		number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'e', 14, 64), 64)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// A numberKind is what a cell's format says that its number is. Dates and times count days.
type numberKind uint8

const (
	plainNumber numberKind = iota
	dateNumber
	timeNumber
)

// literals are the parts of a format code that do not show the value: text, colours and locales.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^hms\]][^\]]*\]|\[magenta\]|general`)

// kindOfFormat tells what a number format shows. The built-in ids are those of ECMA-376, 18.8.30.
func kindOfFormat(id int, code string) numberKind {
	letters := literals.ReplaceAllString(strings.ToLower(code), "")
	switch {
	case strings.ContainsAny(letters, "yd"):
		return dateNumber
	case strings.ContainsAny(letters, "hs"):
		return timeNumber
	case code != "":
		return plainNumber
	case 18 <= id && id <= 21, 32 <= id && id <= 35, 45 <= id && id <= 47:
		return timeNumber
	case 14 <= id && id <= 22, 27 <= id && id <= 36, 50 <= id && id <= 58:
		return dateNumber
	}
	return plainNumber
}
