package each

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/usher/usher/internal/fault"
)

const (
	maxItemBytes = 128 << 10 // Linux allows no longer argument
	inputName    = "standard input"
)

// A row is the items of one job, or why there are no more.
type row struct {
	items []string
	total int // of the rows, if they were counted
	err   error
}

// readRows reads in the background, so that a signal need not wait for input. To count the rows, it reads them all first.
func readRows(ctx context.Context, sources []Source, stdin io.Reader, null, mustCount bool) <-chan row {
	rows := make(chan row)
	send := func(next row) bool {
		select {
		case rows <- next:
			return true
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		defer close(rows)
		var held [][]string
		err := combine(sources, stdin, null, func(items []string) bool {
			if mustCount {
				held = append(held, items)
				return true
			}
			return send(row{items: items})
		})
		for _, items := range held {
			send(row{items: items, total: len(held)})
		}
		send(row{err: err})
	}()
	return rows
}

// scanItems yields each item, less blank lines. Items are bytes, not text, as file names are.
func scanItems(name string, input io.Reader, null bool, yield func(string) bool) error {
	scanner, line := bufio.NewScanner(input), 0
	scanner.Buffer(nil, maxItemBytes)
	if null {
		scanner.Split(scanNullEnded)
	}
	for scanner.Scan() {
		text := scanner.Text()
		if line++; line == 1 && !null {
			text = strings.TrimPrefix(text, "\ufeff")
		}
		if strings.Contains(text, "\x00") {
			return fault.At(name, line, "holds a zero byte", "pass -0 if that ends each item, or save the list as UTF-8")
		}
		if !null && strings.Contains(text, "\r") {
			return fault.At(name, line, "holds a carriage return", "end each line with a newline, or pass -0 and end each item with a zero byte")
		}
		if isBlank := text == "" || !null && strings.TrimSpace(text) == ""; !isBlank && !yield(text) {
			return nil
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fault.At(name, line+1, "the item is over 128 KiB long", "give one item a line")
	}
	return scanner.Err()
}

func scanNullEnded(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if end := bytes.IndexByte(data, 0); end >= 0 {
		return end + 1, data[:end], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}
