package textfile

import (
	"bufio"
	"bytes"
)

// ScanLines is bufio.ScanLines, but also ends a line at a lone CR.
func ScanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}
