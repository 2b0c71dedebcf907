package ledger

import "golang.org/x/sys/unix"

func networkTypeOf(path string) (name string, err error) {
	var system unix.Statfs_t
	if err := unix.Statfs(path, &system); err != nil || system.Flags&unix.MNT_LOCAL != 0 {
		return "", err
	}
	return unix.ByteSliceToString(system.Fstypename[:]), nil
}
