package policyfile

import (
	"bytes"
	"encoding/json"
	"strings"
)

const lineWidth = 120

// layOut writes indented JSON in which short arrays and objects keep to one line,
// and long arrays of numbers fill their lines.
func layOut(file *stored) ([]byte, error) {
	var indented bytes.Buffer
	encoder := json.NewEncoder(&indented)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(file); err != nil {
		return nil, err
	}
	var lines []string
	var opened []int // the lines whose brackets are still open
	for line := range strings.SplitSeq(strings.TrimSpace(indented.String()), "\n") {
		lines = append(lines, line)
		switch bare := strings.Trim(line, " ,"); {
		case strings.HasSuffix(bare, "[") || strings.HasSuffix(bare, "{"):
			opened = append(opened, len(lines)-1)
		case bare == "]" || bare == "}":
			first := opened[len(opened)-1]
			opened = opened[:len(opened)-1]
			lines = append(lines[:first], folded(lines[first:])...)
		}
	}
	return []byte(strings.Join(lines, "\n") + "\n"), nil
}

// folded shortens the lines of one array or object, whose members are already folded.
func folded(lines []string) []string {
	opening, members, closing := lines[0], lines[1:len(lines)-1], lines[len(lines)-1]
	one, numbers := opening, true
	for i, member := range members {
		member = strings.TrimLeft(member, " ")
		numbers = numbers && (member[0] == '-' || member[0] >= '0' && member[0] <= '9')
		if len(one) <= lineWidth {
			one += strings.Repeat(" ", min(i, 1)) + member
		}
	}
	if one += strings.TrimLeft(closing, " "); len(one) <= lineWidth {
		return []string{one}
	}
	if !numbers {
		return lines
	}
	filled := []string{opening, members[0]}
	for _, member := range members[1:] {
		if last, number := &filled[len(filled)-1], strings.TrimLeft(member, " "); len(*last)+len(number) < lineWidth {
			*last += " " + number
		} else {
			filled = append(filled, member)
		}
	}
	return append(filled, closing)
}
