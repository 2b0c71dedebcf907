//go:build !linux

package job

import "os"

// peekPipe needs tee(2), which only Linux has.
func peekPipe(*os.File) []byte { return nil }
