// Package csvcell keeps users' text from running as a formula when a spreadsheet opens a CSV.
package csvcell

import "strings"

// Escape puts an apostrophe before text that a spreadsheet would evaluate.
// Other text, signed numbers included, is returned as it is.
func Escape(text string) string {
	if isFormula(text) {
		return "'" + text
	}
	return text
}

// Unescape undoes Escape.
func Unescape(cell string) string {
	if text, found := strings.CutPrefix(cell, "'"); found && isFormula(text) {
		return text
	}
	return cell
}

// isFormula looks past apostrophes, so that text which has its own survives the round trip.
func isFormula(text string) bool {
	text = strings.TrimLeft(text, "' \n")
	if text == "" {
		return false
	}
	switch text[0] {
	case '=', '@', '\t', '\r':
		return true
	case '+', '-':
		return strings.Trim(text[1:], "0123456789.") != ""
	}
	return false
}
