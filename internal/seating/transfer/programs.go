package transfer

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

// HoldsPrograms reports whether a compiled program or library, for Linux or macOS, is among the files that the patterns name.
func HoldsPrograms(directory string, patterns []string) (holds bool) {
	walkFiles(directory, patterns, func(name string) {
		holds = holds || isProgram(filepath.Join(directory, name))
	})
	return holds
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 && !strings.Contains(filepath.Base(path), ".so") {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4))
	const elf, machO, universal = "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"
	return string(start) == elf || string(start) == machO || string(start) == universal
}
