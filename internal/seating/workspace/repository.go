// Package workspace keeps a copy of a git checkout on a host, and brings it up to date for each job.
//
// The host lists what it holds, by a key made from each file's name and stamp on the user's machine, and
// the client sends the rest. rsync does not serve: it misses an edit that keeps a file's size and time,
// and it carries over old times, after which make takes a stale target for current.
package workspace

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/usher/usher/internal/parallel"
	"github.com/usher/usher/internal/seating/transfer"
)

const statsAtOnce = 512 // files, on each core

// A Repository is a git working tree on the user's machine. It is safe for concurrent use.
type Repository struct {
	Top    string // absolute
	Inside string // the folder from which it was found, relative to Top
	Key    string // names its workspaces

	listing func() (*listing, error)
}

// A listing is the files that git does not ignore, committed or not, and the history that goes with them.
type listing struct {
	names   []string // relative to the top
	history []transfer.File
}

// FindRepository returns the working tree that holds directory. Its files are listed once.
func FindRepository(directory string) (*Repository, error) {
	top, err := git(directory, "", "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	inside, err := git(directory, "", "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	r := &Repository{Top: strings.TrimSuffix(top, "\n"), Inside: filepath.Clean(strings.TrimSuffix(inside, "\n"))}
	if isHome(r.Top) { // as for dotfiles, where nothing need ignore the keys beside them
		return nil, fmt.Errorf("the checkout around this folder is your whole home, %s", r.Top)
	}
	r.Key = keyOf(r.Top)
	r.listing = sync.OnceValues(func() (*listing, error) {
		l := &listing{}
		return l, r.list(l, ".")
	})
	go r.listing() //nolint:errcheck // while the job is being seated; Files has the error
	return r, nil
}

// keyOf is short, and differs between machines that share a home.
func keyOf(text string) string {
	machine, _ := os.Hostname()
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(machine+"\x00"+text)))
}

func isHome(folder string) bool {
	home, homeErr := os.Stat(os.Getenv("HOME"))
	info, err := os.Stat(folder)
	return homeErr == nil && err == nil && os.SameFile(home, info)
}

// list adds the repository in a folder, and those inside it.
func (r *Repository) list(l *listing, folder string) error {
	directory := filepath.Join(r.Top, folder)
	// An entry is "? NAME" for a file that is not tracked, and else "TAG MODE OBJECT STAGE\tNAME".
	entries, err := git(directory, "", "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	index, linked, last := sha256.New(), map[string]bool{".": false}, ""
	for entry := range strings.FieldsFuncSeq(entries, isZero) {
		name, isUntracked := strings.CutPrefix(entry, "? ")
		if !isUntracked {
			_, _ = io.WriteString(index, entry)
			_, name, _ = strings.Cut(entry, "\t")
		}
		isRepository := strings.HasSuffix(name, "/") || !isUntracked && strings.HasPrefix(entry[2:], "160000")
		name = filepath.Join(folder, name)
		// A file in conflict is listed once for each side. Where a link has replaced its folder,
		// a file is deleted to git, and what lies there is not the checkout's.
		if name == last || r.leadsThroughLink(filepath.Dir(name), linked) {
			continue
		}
		if last = name; !isRepository || r.leadsThroughLink(name, linked) {
			l.names = append(l.names, name)
		} else if _, err := os.Stat(filepath.Join(r.Top, name, ".git")); err == nil && name != folder {
			if err := r.list(l, name); err != nil {
				return err
			}
		}
	}
	history, err := exportHistory(directory, string(index.Sum(nil)))
	for _, file := range history {
		file.Name = filepath.Join(folder, file.Name)
		l.history = append(l.history, file)
	}
	return err
}

func isZero(c rune) bool { return c == 0 }

func (r *Repository) leadsThroughLink(folder string, known map[string]bool) bool {
	if _, isKnown := known[folder]; !isKnown {
		info, err := os.Lstat(filepath.Join(r.Top, folder))
		known[folder] = err == nil && info.Mode().Type() == fs.ModeSymlink || r.leadsThroughLink(filepath.Dir(folder), known)
	}
	return known[folder]
}

// Files returns the checkout's files as they are now, and the named ones, which are relative to Inside.
// Those replace any that git lists under them, and a link that a name leads through arrives as a folder.
func (r *Repository) Files(names []string) ([]transfer.File, error) {
	l, err := r.listing()
	if err != nil {
		return nil, err
	}
	names, parents := slices.Clone(names), map[string]bool{}
	for i := range names {
		names[i] = filepath.Join(r.Inside, names[i])
		addParents(parents, names[i])
	}
	files, err := transfer.Gather(r.Top, names)
	if err != nil {
		return nil, err
	}
	listed, failures := make([]transfer.File, len(l.names)), make([]error, len(l.names))
	parallel.For((len(listed)+statsAtOnce-1)/statsAtOnce, func(part int) {
		for i := part * statsAtOnce; i < min(len(listed), (part+1)*statsAtOnce); i++ {
			if name := l.names[i]; !parents[name] && !isWithinAny(name, names) {
				listed[i] = transfer.File{Name: name, Path: r.Top + "/" + name}
				listed[i].Stamp, failures[i] = transfer.StampOf(listed[i].Path)
			}
		}
	})
	// One that has gone is deleted, but not yet committed.
	if err := cmp.Or(slices.DeleteFunc(failures, transfer.IsGone)...); err != nil {
		return nil, err
	}
	files = append(slices.DeleteFunc(listed, func(f transfer.File) bool { return f.Mode == 0 || f.IsFolder() }), files...)
	for _, file := range l.history {
		if !isWithinAny(file.Name, names) {
			files = append(files, file)
		}
	}
	return files, nil
}

func addParents(parents map[string]bool, name string) {
	for parent := filepath.Dir(name); !parents[parent]; parent = filepath.Dir(parent) {
		parents[parent] = true
	}
}

func isWithinAny(name string, folders []string) bool {
	return len(folders) > 0 && (slices.Contains(folders, name) || name != "." && isWithinAny(filepath.Dir(name), folders))
}

// ignored returns those of the names that git ignores here. A folder's name ends in a slash.
func (r *Repository) ignored(names []string) ([]string, error) {
	var asked strings.Builder
	linked := map[string]bool{".": false}
	for _, name := range names {
		// git refuses a path through a link. Without ./ it would take a colon for the start of a pattern.
		if !r.leadsThroughLink(filepath.Dir(name), linked) && !isInHistory(name) {
			asked.WriteString("./" + name + "\x00")
		}
	}
	answer, err := git(r.Top, asked.String(), "check-ignore", "--no-index", "-z", "--stdin")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil
	}
	ignored := strings.FieldsFunc(answer, isZero)
	for i, name := range ignored {
		ignored[i] = strings.TrimPrefix(name, "./")
	}
	return ignored, err
}

func git(directory, input string, args ...string) (string, error) {
	var output strings.Builder
	err := gitTo(&output, directory, input, args...)
	return output.String(), err
}

func gitTo(output io.Writer, directory, input string, args ...string) error {
	var said bytes.Buffer
	cmd := exec.Command("git", args...) //nolint:gosec // arguments of ours
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = directory, strings.NewReader(input), output, &said
	// In a hook these name the outer repository, even to a command in a submodule.
	cmd.Env = slices.DeleteFunc(append(cmd.Environ(), "GIT_NO_REPLACE_OBJECTS=1"), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	if err := cmd.Run(); err != nil {
		line, _, _ := strings.Cut(said.String(), "\n")
		return fmt.Errorf("git says: %s (%w)", strings.TrimPrefix(line, "fatal: "), err)
	}
	return nil
}
