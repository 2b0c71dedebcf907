// Package page writes a report as one HTML file that needs no network: words, tables and charts.
// Every string that it is given stays text.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
)

// Page is a whole report.
type Page struct {
	Title    string // what the report is of
	Headline string // its answer
	Notes    []string
	Warnings []string
	Figures  []Figure
	Sections []Section
}

// Figure is one number that stands out.
type Figure struct {
	Label, Value, Detail string
}

// Section is one topic of a report.
type Section struct {
	Title  string
	Note   string
	Charts []Chart
	Tables []Table
}

// Table is a grid of formatted cells.
type Table struct {
	Columns []Column
	Rows    [][]string
	// Folded, if set, is all that a page shows of the table until the reader opens it.
	Folded string
}

// Column heads a column of a Table.
type Column struct {
	// Group spans the neighbouring columns that share it.
	Group, Title string
	IsText       bool // aligned left; numbers are aligned right
}

// Label names a column without the help of the table's head, as a narrow screen must.
func (c Column) Label() string {
	if c.Group == "" || c.Title == "" {
		return c.Group + c.Title
	}
	return c.Group + ", " + c.Title
}

// StartsGroup reports whether the i-th column is the first of a group, or the first after one.
func (t Table) StartsGroup(i int) bool { return i > 0 && t.Columns[i].Group != t.Columns[i-1].Group }

// Span is a run of columns under one Group.
type Span struct {
	Group   string
	Columns int
}

// Spans returns the upper row of the table's head, or nil where no column has a Group.
func (t Table) Spans() []Span {
	var spans []Span
	for i, column := range t.Columns {
		if i == 0 || column.Group != t.Columns[i-1].Group {
			spans = append(spans, Span{Group: column.Group})
		}
		spans[len(spans)-1].Columns++
	}
	if len(spans) == 1 && spans[0].Group == "" {
		return nil
	}
	return spans
}

var (
	//go:embed page.html
	layoutSource string
	//go:embed page.css
	pageStyle string
	//go:embed charts.js
	chartScript string
	//go:embed uplot/uPlot.iife.min.js
	uplotScript string
	//go:embed uplot/uPlot.min.css
	uplotStyle string
	//go:embed uplot/LICENSE
	uplotLicence string
)

// Write writes the page.
func (p *Page) Write(w io.Writer) error {
	layout, err := template.New("page").Parse(layoutSource)
	if err != nil {
		return err
	}
	script := "/*! uPlot\n" + uplotLicence + "*/\n" + uplotScript + chartScript
	hash := sha256.Sum256([]byte(script))
	return layout.Execute(w, struct {
		*Page
		Style      template.CSS
		Script     template.JS
		ScriptHash string // lets the browser run that script and no other
	}{p, template.CSS(uplotStyle + pageStyle), template.JS(script), base64.StdEncoding.EncodeToString(hash[:])}) //nolint:gosec // embedded files, not users' text
}
