package sacct

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// freeText lists the fields in which users may type the delimiter; sacct does not quote it.
var freeText = []string{
	"JobName", "Comment", "AdminComment", "SystemComment", "Constraints", "SubmitLine", "WorkDir", "Extra", "Licenses", "StdOut", "StdErr",
}

// aligned gives surplus cells back to the free text that they were cut from. Of the ways
// to share them between the first such column and one other, it takes the first that
// leaves dates in the date columns and numbers in the number columns.
func (c *columns) aligned(cells []string, t *reading.Table) ([]string, error) {
	const mostToShare = 32
	if t.Plain == "" && t.Delimiter == ',' && len(cells) > len(t.Header) {
		cells = rejoinTRES(cells)
	}
	surplus := len(cells) - len(t.Header)
	if surplus == 0 {
		return cells, nil
	}
	rejoin := func(cells []string, column, extra int) []string {
		return slices.Concat(cells[:column], []string{strings.Join(cells[column:column+extra+1], cmp.Or(t.Plain, string(t.Delimiter)))}, cells[column+extra+1:])
	}
	for _, other := range c.freeText {
		for inFirst := 0; inFirst <= min(surplus, mostToShare); inFirst++ {
			if candidate := rejoin(rejoin(cells, c.freeText[0], inFirst), other, surplus-inFirst); c.plausible(candidate) {
				return candidate, nil
			}
		}
	}
	return nil, fault.Usage(fmt.Sprintf("the row has %s but there are %d columns", spelling.Counted(len(cells), "field"), len(t.Header)),
		"check --columns, and leave out fields that may hold a line break or the delimiter, such as SubmitLine")
}

var tresItem = regexp.MustCompile(`^(billing|cpu|mem|energy|node|vmem|pages|(?:gres|license|bb|fs|ic)/[^=]+)=`)

// rejoinTRES mends the lists that --delimiter=, cuts apart. A name that comes again starts the next list.
func rejoinTRES(cells []string) []string {
	var joined []string
	names := map[string]bool{}
	for i := 0; i < len(cells); {
		end := i
		for clear(names); end < len(cells); end++ {
			name := tresItem.FindString(cells[end])
			if name == "" || names[name] {
				break
			}
			names[name] = true
		}
		end = max(end, i+1)
		joined, i = append(joined, strings.Join(cells[i:end], ",")), end
	}
	return joined
}

func (c *columns) plausible(cells []string) bool {
	startsWithDigit := func(cell string) bool { return cell != "" && '0' <= cell[0] && cell[0] <= '9' }
	for _, dated := range []*reading.Column{c.submit, c.start, c.end} {
		cell := dated.Cell(cells)
		if dated.Present() && (cell == "" || !unset(cell) && (!startsWithDigit(cell) || len(cell) < len("2006-01-02"))) {
			return false
		}
	}
	for _, numeric := range []*reading.Column{c.id, c.elapsed, c.nodes, c.cpus} {
		if numeric.Present() && !startsWithDigit(numeric.Cell(cells)) {
			return false
		}
	}
	for _, tres := range []*reading.Column{c.allocTRES, c.reqTRES} {
		if cell := tres.Cell(cells); cell != "" && !strings.Contains(cell, "cpu=") {
			return false
		}
	}
	memory := c.memory.Cell(cells)
	return memory == "" || startsWithDigit(memory)
}
