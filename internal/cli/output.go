package cli

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// jsonFlag adds --json to a command.
func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print one JSON object instead of tables")
}

// printJSON writes the one object that --json promises.
func printJSON[T any](w io.Writer, result T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// A printable result has a form for the terminal and one for scripts.
type printable[T any] interface {
	Text() string
	JSON() T
}

func printResult[T any](w io.Writer, result printable[T], asJSON bool) error {
	if asJSON {
		return printJSON(w, result.JSON())
	}
	_, err := fmt.Fprint(w, result.Text())
	return err
}

func printNotices(cmd *cobra.Command, notices []string) {
	for _, notice := range notices {
		cmd.PrintErrln(notice)
	}
}
