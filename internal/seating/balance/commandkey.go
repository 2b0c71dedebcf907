package balance

import (
	"fmt"
	"hash/crc32"
	"path"
	"strconv"
	"strings"
	"unicode"
)

const maxProgramBytes = 40

// CommandKey names the recurring command that argv is a run of, as in "make#5f1c". Runs share a key if
// they differ only in values after "=", in directories, in digits within names, in numbers of the same
// length, or in the names of files after the first operand. For a batch, pass the command before {} is filled in.
//
// Only the program's name is kept. The arguments become 16 bits of a checksum, too few to recover a secret from.
func CommandKey(argv []string) string {
	program, operands := "", 0
	var shape []string
	for word := range strings.FieldsSeq(strings.Join(argv, " ")) { // a shell's script is words too
		name, _, assigns := strings.Cut(word, "=")
		switch {
		case program == "" && !assigns:
			program = path.Base(word)
		case assigns || strings.HasPrefix(word, "-"):
			shape = append(shape, withoutDigits(name))
		case isNumber(word):
			whole, _, _ := strings.Cut(word, ".")
			shape = append(shape, strconv.Itoa(len(strings.TrimLeft(whole, "0"))))
		case operands > 0 && strings.ContainsAny(word, "./"):
			shape = append(shape, path.Ext(word))
		default:
			shape, operands = append(shape, withoutDigits(path.Base(word))), operands+1
		}
	}
	if len(argv) > 0 && strings.Contains(argv[0], "=") {
		shape, program = append(shape, program), "" // after NAME='a b', the next word may be part of the value
	}
	program = strings.ToValidUTF8(program[:min(len(program), maxProgramBytes)], "")
	return fmt.Sprintf("%s#%04x", program, crc32.ChecksumIEEE([]byte(strings.Join(shape, " ")))&0xffff)
}

func isNumber(word string) bool { return strings.Trim(word, "0123456789.") == "" }

func withoutDigits(word string) string {
	return strings.Join(strings.FieldsFunc(word, unicode.IsDigit), "")
}
