package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/safefile"
)

// resultFiles are what a command writes beside the result that it prints. They are started
// before the long work, and put in place only once it has succeeded.
type resultFiles struct {
	json  bool // whether standard output is for one JSON object
	files []*safefile.File
}

// create returns nil where the flag names no path.
func (r *resultFiles) create(flag, path string) (io.Writer, error) {
	if path == "" {
		return nil, nil //nolint:nilnil // the file is optional
	}
	file, err := safefile.Create(path)
	if err != nil {
		return nil, err
	}
	r.files = append(r.files, file)
	if r.json && file.IsStdout() {
		return nil, fault.Usage("--json prints one object and nothing else", "write --"+flag+" to a file")
	}
	return file, nil
}

// commit returns where to print: standard error, if a file has taken standard output.
func (r *resultFiles) commit(cmd *cobra.Command) (io.Writer, error) {
	out := cmd.OutOrStdout()
	for _, file := range r.files {
		if err := file.Commit(); err != nil {
			return nil, err
		}
		if file.IsStdout() {
			out = cmd.ErrOrStderr()
		}
	}
	return out, nil
}

func (r *resultFiles) discard() {
	for _, file := range r.files {
		file.Discard()
	}
}

// reportFlags are those of a command whose result can also be a page.
type reportFlags struct {
	resultFiles
	report string
}

func (f *reportFlags) registerReport(cmd *cobra.Command, contents string) {
	cmd.Flags().StringVar(&f.report, "report", "", "write "+contents+" to this HTML `FILE`")
	jsonFlag(cmd, &f.json)
}

// A reportable result can also be written as a page, which names the file that the result is of.
type reportable[T any] interface {
	printable[T]
	Page(w io.Writer, source string) error
}

// deliver does the work, writes its page if one is wanted, and prints it.
func deliver[T any, R reportable[T]](cmd *cobra.Command, f *reportFlags, source string, work func(*cobra.Command, string) (R, error)) error {
	defer f.discard()
	page, err := f.create("report", f.report)
	if err != nil {
		return err
	}
	result, err := work(cmd, source)
	if err == nil && page != nil {
		err = result.Page(page, source)
	}
	if err != nil {
		return err
	}
	out, err := f.commit(cmd)
	if err != nil {
		return err
	}
	return printResult[T](out, result, f.json)
}
