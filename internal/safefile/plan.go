package safefile

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/usher/usher/internal/fault"
)

// A Plan lists the files that a command is about to use. Empty paths are passed over.
type Plan struct {
	Inputs  []string // standard input is one too
	Folders []string // whose files are all inputs
	Outputs []string // "-" is standard output
	Updates []string // outputs that are meant to replace inputs
	// Prints says that standard output takes a result, whatever Outputs has.
	Prints bool
	// IsDataFolder reports whether nothing may be written in or below a folder.
	IsDataFolder func(path string) bool
}

// Check refuses a plan in which an output would land on an input, on another output or in a data folder,
// under whatever name or link.
func (p Plan) Check() error {
	const fix = "give the output another name"
	taken := map[string]string{} // by the resolved path
	for _, path := range slices.Concat(p.Updates, p.Outputs) {
		if path == "" {
			continue
		}
		target := "-"
		if standardStream(path) != os.Stdout {
			target = Resolve(path)
			if file, err := os.Stat(path); err == nil && !file.Mode().IsRegular() && !file.IsDir() {
				continue // a device or a pipe loses nothing
			}
		}
		if folder := p.dataFolderOf(target); folder != "" {
			return fault.At(path, 0, "would be written in the data folder "+folder+", which is the ledger's alone", "write it somewhere else")
		}
		if other, found := taken[target]; found && slices.Contains(p.Outputs, path) {
			return fault.At(path, 0, "would overwrite "+other+", which this command also writes", fix)
		}
		taken[target] = path
	}
	for _, path := range p.Outputs {
		if file, err := os.Stat(path); err == nil && path != "-" {
			if input := p.inputThatIs(file); input != "" {
				return fault.At(path, 0, "would overwrite "+input+", which this command reads", fix)
			}
		}
	}
	if file, err := os.Stdout.Stat(); err == nil && p.Prints {
		if input := p.inputThatIs(file); input != "" {
			return fault.Usage("standard output is "+input+", which this command reads", "redirect it to another file")
		}
	}
	return nil
}

func (p Plan) dataFolderOf(path string) string {
	for ; filepath.IsAbs(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		if p.IsDataFolder(path) {
			return path
		}
	}
	return ""
}

// inputThatIs returns the name of the input that is this regular file, or "".
func (p Plan) inputThatIs(file fs.FileInfo) string {
	if !file.Mode().IsRegular() {
		return ""
	}
	if input, err := os.Stdin.Stat(); err == nil && os.SameFile(file, input) {
		return "standard input"
	}
	inputs := slices.Clone(p.Inputs)
	for _, folder := range p.Folders {
		entries, _ := os.ReadDir(folder) // one that cannot be read has no inputs
		for _, entry := range entries {
			inputs = append(inputs, filepath.Join(folder, entry.Name()))
		}
	}
	for _, path := range inputs {
		if input, err := os.Stat(path); err == nil && os.SameFile(file, input) {
			return path
		}
	}
	return ""
}
