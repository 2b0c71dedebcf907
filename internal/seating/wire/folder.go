package wire

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A FolderID names a folder as one machine sees it. The zero value is unknown.
type FolderID struct {
	Kernel        string // differs between machines, and after a reboot; empty where the system does not say
	Device, Inode uint64
}

// A Folder is a directory that a job takes to be on a shared disk.
type Folder struct {
	FolderID
	ChangedNano int64 // the inode's change time, which no copy keeps
}

var kernelID = sync.OnceValue(func() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	name, _ := os.Hostname() // virtual machines resumed from one snapshot have the same boot
	return string(boot) + name
})

// IdentifyFolder looks at the folder as this machine sees it.
func IdentifyFolder(path string) Folder {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return Folder{}
	}
	return Folder{FolderID{kernelID(), uint64(stat.Dev), stat.Ino}, stat.Ctim.Nano()} //nolint:unconvert // 32 bits on macOS
}

// A Marker is the helper's reply to an agent that cannot tell whether its folder is the user's. It names
// a file that has just been made in the user's. The name is empty if that folder cannot be written to.
type Marker struct{ Name string }
