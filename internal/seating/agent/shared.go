package agent

import (
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/usher/usher/internal/seating/wire"
)

// sharedFolders holds whether two folders, the user's and this host's, were found to be one.
var sharedFolders sync.Map

// isShared reports whether directory is the very folder that the user is in, and not a copy of it.
// Inodes and times cannot prove that between machines, since a cloned disk keeps both. So the helper
// is asked, once, to make a file in the user's folder, and the agent looks for it.
func isShared(helper io.ReadWriter, directory string, users wire.Folder) bool {
	own := wire.IdentifyFolder(directory)
	if own.Kernel != "" && own.FolderID == users.FolderID {
		return true
	}
	pair := [2]wire.FolderID{users.FolderID, own.FolderID}
	if verdict, isKnown := sharedFolders.Load(pair); isKnown {
		return verdict == true
	}
	asked := time.Now()
	_ = wire.Send(helper, wire.Answer{WantsMarker: true}) // a failure shows in the next line
	marker, err := wire.Receive[wire.Marker](helper)
	if err != nil {
		return false
	}
	if marker.Name == "" {
		return own.Inode == users.Inode && own.ChangedNano == users.ChangedNano
	}
	_, err = os.Lstat(filepath.Join(directory, marker.Name))
	if err == nil || time.Since(asked) < time.Second { // a helper that has waited longer removes the file
		sharedFolders.Store(pair, err == nil)
	}
	return err == nil
}
