//go:build !linux

package hostload

func (*kernelFiles) processSeconds(string) (seconds float64, ok bool) { return 0, false }
