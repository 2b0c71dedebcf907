package transfer

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// HoldsPrograms reports whether a compiled program or library, for Linux or macOS, is among the files that the patterns name.
func HoldsPrograms(directory string, patterns []string) bool {
	return slices.ContainsFunc(Matching(directory, patterns), isProgram)
}

func isProgram(f File) bool {
	if f.Mode&unix.S_IFMT != unix.S_IFREG || f.Mode&0o111 == 0 && !strings.Contains(filepath.Base(f.Name), ".so") {
		return false
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4))
	const elf, machO, universal = "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"
	return string(start) == elf || string(start) == machO || string(start) == universal
}
