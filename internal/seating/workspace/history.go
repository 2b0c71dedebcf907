package workspace

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/seating/stash"
	"github.com/usher/usher/internal/seating/transfer"
)

// maxPacks is how many small packs may pile up before the history is exported afresh.
const maxPacks = 40

var exportFormat = stash.Format[exported]{Name: "history", Version: 1}

// exported is the state of the repository that an export shows.
type exported struct {
	Head    string // a commit, or empty before the first
	Digest  string // of the branch, the tags and the index
	Shallow string
	Packs   int
}

// exportHistory keeps a small .git in the user's cache, and returns its files, which are then sent like any others.
// It has the index, and HEAD's commits, trees and tags, but only the present contents of files. So git describe,
// status and log work, and no remote, credential, hook, stash or deleted secret leaves this machine.
func exportHistory(directory, indexDigest string) ([]transfer.File, error) {
	cache, err := stash.MakeOrSpare(stash.Cache())
	if err != nil {
		return nil, err
	}
	path := filepath.Join(cache, "histories", keyOf(directory))
	entry, err := stash.Lock(path)
	for ; errors.Is(err, stash.ErrInUse); entry, err = stash.Lock(path) {
		time.Sleep(10 * time.Millisecond)
	}
	if err != nil {
		return nil, err
	}
	defer entry.Unlock()
	e := export{source: directory, target: filepath.Join(path, ".git")}
	if err := e.update(filepath.Join(path, "state"), indexDigest); err != nil {
		return nil, fmt.Errorf("exporting the git history: %w", err)
	}
	files, err := transfer.Gather(path, []string{".git"})
	return slices.DeleteFunc(files, transfer.File.IsFolder), err
}

type export struct{ source, target string }

// ask returns git's answer, or "" where it has none, as about HEAD before the first commit.
func (e export) ask(args ...string) string {
	answer, err := git(e.source, "", args...)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(answer, "\n")
}

// read returns a file of the repository, wherever a worktree or submodule has it.
func (e export) read(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(e.source, path)
	}
	data, _ := os.ReadFile(path) // most have no such file
	return string(data)
}

func (e export) update(statePath, indexDigest string) error {
	refs := e.ask("show-ref", "--head", "--tags")
	head, _, _ := strings.Cut(refs, " HEAD")
	if head == refs {
		head = ""
	}
	branch := e.ask("symbolic-ref", "--quiet", "HEAD")
	now := exported{Head: head, Digest: keyOf(refs + branch + indexDigest), Shallow: e.read(e.ask("rev-parse", "--git-path", "shallow"))}
	before, _ := exportFormat.Load(statePath) // it is only a cache
	if before.Digest == now.Digest && before.Shallow == now.Shallow {
		return nil
	}
	stash.Sweep(filepath.Dir(filepath.Dir(statePath)), "", Lifetime)
	_ = os.Remove(statePath)
	if before.Head == "" || before.Packs >= maxPacks || before.Shallow != now.Shallow || e.ask("rev-parse", "--verify", before.Head+"^{tree}") == "" {
		stash.RemoveAll(e.target)
		before = exported{}
	}
	tags := e.ask("for-each-ref", "--merged=HEAD", "--format=%(objectname) %(refname)", "refs/tags")
	if err := e.pack(head, before.Head, tags); err != nil {
		return err
	}
	if err := e.writeRefs(now, branch, tags); err != nil {
		return err
	}
	now.Packs = before.Packs + 1
	return exportFormat.Save(statePath, now)
}

// pack adds the objects that an export of an earlier head lacks.
func (e export) pack(head, earlier, tags string) error {
	var commits, trees strings.Builder
	if head != "" {
		fmt.Fprintln(&commits, head)
		fmt.Fprintln(&trees, head+"^{tree}")
	}
	for tag := range strings.Lines(tags) {
		fmt.Fprintln(&commits, strings.Fields(tag)[0])
	}
	if earlier != "" {
		fmt.Fprintln(&commits, "^"+earlier)
		fmt.Fprintln(&trees, "^"+earlier+"^{tree}")
	}
	list := []string{"rev-list", "--objects", "--missing=allow-any", "--stdin"}
	past, pastErr := git(e.source, commits.String(), append(list, "--filter=blob:none")...)
	present, presentErr := git(e.source, trees.String(), append(list, "--indexed-objects")...)
	folder := filepath.Join(e.target, "objects", "pack")
	if err := errors.Join(pastErr, presentErr, os.MkdirAll(folder, 0o700)); err != nil {
		return err
	}
	pack, err := os.Create(filepath.Join(folder, "pack-"+rand.Text()+".pack"))
	if err != nil {
		return err
	}
	err = gitTo(pack, e.source, past+present, "pack-objects", "--stdout", "--quiet", "--window=0", "--compression=1")
	if err = errors.Join(err, pack.Close()); err == nil {
		_, err = git(e.source, "", "index-pack", pack.Name())
	}
	return err
}

func (e export) writeRefs(now exported, branch, tags string) error {
	files := map[string]string{
		"HEAD": now.Head + "\n", "refs/.keep": "\n", "packed-refs": strings.TrimPrefix(tags+"\n", "\n"), "shallow": now.Shallow,
		"index": e.read(e.ask("rev-parse", "--git-path", "index")), "config": "[gc]\nauto = 0\n",
	}
	if shared := e.ask("rev-parse", "--shared-index-path"); shared != "" {
		files[filepath.Base(shared)] = e.read(shared)
	}
	if branch != "" {
		files["HEAD"] = "ref: " + branch + "\n"
	}
	if branch != "" && now.Head != "" {
		files["packed-refs"] += now.Head + " " + branch + "\n"
	}
	if short := e.ask("rev-parse", "--short", "HEAD"); short != "" { // git would otherwise go by the number of objects
		files["config"] += fmt.Sprintf("[core]\nabbrev = %d\n", len(short))
	}
	// These decide how the objects are named, and whether a file counts as changed.
	const kept = `^(core\.(repositoryformatversion|filemode|autocrlf|eol|symlinks|sparsecheckout)|extensions\.objectformat)$`
	for line := range strings.Lines(e.ask("config", "--get-regexp", kept)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		section, key, _ := strings.Cut(name, ".")
		files["config"] += fmt.Sprintf("[%s]\n%s = %q\n", section, key, cmp.Or(value, "true"))
	}
	err := os.MkdirAll(filepath.Join(e.target, "refs"), 0o700)
	for name, text := range files {
		// Another job may be reading the old file, so it is replaced and not rewritten.
		path, temporary := filepath.Join(e.target, name), e.target+".new"
		if text == "" {
			_ = os.Remove(path)
			continue
		}
		err = errors.Join(err, os.WriteFile(temporary, []byte(text), 0o600), os.Rename(temporary, path))
	}
	return err
}
