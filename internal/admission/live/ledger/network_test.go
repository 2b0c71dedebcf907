package ledger

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFolderOnANetworkFileSystemIsRefusedEvenBeforeItExists(t *testing.T) {
	mounts := func(path string) (string, error) {
		name, exists := map[string]string{"/": "", "/shared": "NFS"}[path]
		if !exists {
			return "", fs.ErrNotExist
		}
		return name, nil
	}
	if err := checkLocal("/shared/usher/data", mounts); err == nil || !strings.Contains(err.Error(), "(NFS)") {
		t.Errorf("on NFS it says %v", err)
	}
	for _, err := range []error{checkLocal("/var/data", mounts), CheckLocal(filepath.Join(t.TempDir(), "new"))} {
		if err != nil {
			t.Errorf("on a local disk it says %v", err)
		}
	}
}
