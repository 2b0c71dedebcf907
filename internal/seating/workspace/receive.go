package workspace

import (
	"archive/tar"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/stash"
	"github.com/usher/usher/internal/seating/transfer"
	"github.com/usher/usher/internal/seating/wire"
)

const straysAtOnce = 20_000 // which keeps a message well within its limit

var manifestFormat = stash.Format[[]*sentFile]{Name: "workspace", Version: 1}

// A sentFile is one that a client has sent to the workspace.
type sentFile struct {
	Name  string
	Key   uint64
	Stamp transfer.Stamp // here, as it arrived

	isIntact     bool   // by this job's scan
	contentsLeft string // by the last job, of one that is not intact
}

// Receive is the host's side of Update. Afterwards the workspace holds the files that the client has,
// and of those that jobs have made, only the ones that git ignores.
func (w *Workspace) Receive(control io.ReadWriter, archive io.Reader) error {
	sent, err := manifestFormat.Load(w.manifestPath())
	if w.IsWarm = err == nil; !w.IsWarm { // nothing that is there can be trusted
		stash.RemoveAll(w.Directory)
	}
	w.sent = make(map[string]*sentFile, len(sent))
	for _, file := range sent {
		w.sent[file.Name] = file
	}
	if err := os.MkdirAll(w.Directory, 0o700); err != nil {
		return errors.Join(err, wire.Send(control, inventory{Problem: err.Error()}))
	}
	if err := w.tidy(control); err != nil {
		return err
	}
	if err := w.unpack(archive, sent); err != nil {
		return err
	}
	w.saving.Go(func() {
		if manifestFormat.Save(w.manifestPath(), slices.Collect(maps.Values(w.sent))) != nil {
			_ = os.Remove(w.manifestPath()) // so that the next job starts afresh
		}
	})
	return nil
}

// WasSent reports whether a file came from the client, and not from a job.
func (w *Workspace) WasSent(name string) bool { return w.sent[name] != nil }

// tidy removes what the client does not have and git does not ignore, and the files that jobs have changed.
func (w *Workspace) tidy(control io.ReadWriter) error {
	folders := map[string]bool{}
	for name := range w.sent {
		addParents(folders, name)
	}
	if err := w.removeStrays(control, folders); err != nil {
		return err
	}
	maps.DeleteFunc(w.sent, func(_ string, file *sentFile) bool { return !file.isIntact })
	keys := make([]uint64, 0, len(w.sent))
	for _, file := range w.sent {
		keys = append(keys, file.Key)
	}
	_ = wire.Send(control, inventory{Keys: keys}) // a failure shows in the next line
	answer, err := wire.Receive[verdict](control)
	slices.Sort(answer.Dropped)
	for name, file := range w.sent {
		if _, isDropped := slices.BinarySearch(answer.Dropped, file.Key); isDropped {
			delete(w.sent, name)
			w.remove(name)
		}
	}
	return err
}

// removeStrays asks about a folder before what it holds, so that it never looks into one that is ignored.
func (w *Workspace) removeStrays(control io.ReadWriter, folders map[string]bool) error {
	for strays := w.scan(".", folders); len(strays) > 0; {
		asked := strays[:min(len(strays), straysAtOnce)]
		strays = strays[len(asked):]
		_ = wire.Send(control, inventory{Strays: asked}) // a failure shows in the next line
		answer, err := wire.Receive[verdict](control)
		if err != nil {
			return err
		}
		slices.Sort(answer.Ignored)
		for _, name := range asked {
			folder, isFolder := strings.CutSuffix(name, "/")
			if _, isIgnored := slices.BinarySearch(answer.Ignored, name); isIgnored {
				continue
			} else if isFolder {
				strays = append(strays, w.scan(folder, folders)...)
			} else {
				w.remove(name)
			}
		}
	}
	return nil
}

// scan notes the sent files under a folder that are intact, and removes the others. It returns what else it finds.
func (w *Workspace) scan(folder string, folders map[string]bool) (strays []string) {
	path := filepath.Join(w.Directory, folder)
	if unix.Access(path, unix.R_OK|unix.W_OK|unix.X_OK) != nil {
		_ = os.Chmod(path, 0o700) //nolint:gosec // a job has closed it, and a folder needs its search bit
	}
	open, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer open.Close()
	entries, _ := open.Readdirnames(0)
	if len(entries) == 0 && folder != "." {
		w.remove(folder)
	}
	prefix, descriptor := strings.TrimPrefix(folder+"/", "./"), int(open.Fd())
	for _, entry := range entries {
		name := prefix + entry
		stamp, _ := transfer.StampIn(descriptor, entry)
		switch file := w.sent[name]; {
		case file != nil && stamp == file.Stamp:
			file.isIntact = true
		case file != nil:
			if !isInHistory(name) {
				file.contentsLeft, _ = transfer.ContentsOf(filepath.Join(w.Directory, name))
			}
			w.remove(name)
		case stamp.IsFolder() && folders[name]:
			strays = append(strays, w.scan(name, folders)...)
		case stamp.IsFolder():
			strays = append(strays, name+"/")
		default:
			strays = append(strays, name)
		}
	}
	return strays
}

// remove also takes the folders that it leaves empty.
func (w *Workspace) remove(name string) {
	stash.RemoveAll(filepath.Join(w.Directory, name))
	for name = filepath.Dir(name); name != "." && unix.Rmdir(filepath.Join(w.Directory, name)) == nil; {
		name = filepath.Dir(name)
	}
}

// unpack gives each file that arrives in a warm workspace a time after all that earlier jobs have built.
// Its own could be older, as after "mv old.c main.c", or where this host's clock is ahead.
func (w *Workspace) unpack(archive io.Reader, before []*sentFile) error {
	var now, last time.Time
	cleared := map[string]bool{".": true}
	prepare := func(name string) { w.clearWay(name, cleared) }
	err := transfer.UnpackWith(archive, w.Directory, prepare, func(root *os.Root, temporary, name string, header *tar.Header) error {
		path := filepath.Join(w.Directory, name)
		if w.IsWarm && now.IsZero() {
			stamp, _ := transfer.StampOf(filepath.Join(w.Directory, temporary))
			now = time.Unix(0, stamp.ChangedNano) // by the file system's clock, which may be a server's
		}
		if w.IsWarm && header.Typeflag == tar.TypeReg {
			if !header.ModTime.Equal(last) {
				now, last = now.Add(timeStep), header.ModTime
			}
			if err := root.Chtimes(temporary, now, now); err != nil {
				return err
			}
		}
		err := root.Rename(temporary, name)
		if err != nil { // a folder of ignored files has its name
			stash.RemoveAll(path)
			err = root.Rename(temporary, name)
		}
		file := &sentFile{Name: name}
		file.Key, _ = strconv.ParseUint(transfer.TagOf(header), 16, 64)
		file.Stamp, _ = transfer.StampOf(path)
		w.sent[name] = file
		return err
	})
	if now.IsZero() {
		return err
	}
	now, orderErr := w.keepOrder(before, now)
	awaitNextTick(now.UnixNano())
	return errors.Join(err, orderErr)
}

// clearWay removes an ignored file or link that stands where a folder must be.
func (w *Workspace) clearWay(folder string, cleared map[string]bool) {
	if cleared[folder] {
		return
	}
	w.clearWay(filepath.Dir(folder), cleared)
	path := filepath.Join(w.Directory, folder)
	if stamp, err := transfer.StampOf(path); err == nil && !stamp.IsFolder() {
		_ = os.Remove(path)
	}
	cleared[folder] = true
}
