package remote

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/usher/usher/internal/seating/wire"
)

const (
	copyTimeout = 10 * time.Minute
	ownPlatform = runtime.GOOS + "/" + runtime.GOARCH
	// speaks, after a program's name, succeeds if that is a usher with this one's protocol.
	speaks = " agent --speaks " + wire.Protocol + " </dev/null"
)

// goNames turns uname's names, and people's, into Go's, where they differ.
var goNames = map[string]string{
	"macos": "darwin", "x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm", "loongarch64": "loong64",
}

// An Installer copies usher to hosts. It is safe for concurrent use.
type Installer struct {
	ssh     SSH
	program Program
	builds  Builds
	own     func() ([]byte, error)
}

// NewInstaller sends each host the build for its platform or, where there is none, the program itself.
func NewInstaller(ssh SSH, program Program, builds Builds) *Installer {
	return &Installer{ssh, program, builds, sync.OnceValues(func() ([]byte, error) { return os.ReadFile(program.Path) })}
}

// Install says what it did, and whether that changed the host.
func (in *Installer) Install(ctx context.Context, host Host) (done string, changed bool, err error) {
	if host.Name == Local {
		return "this machine needs no copy", false, nil
	}
	answer, err := in.ssh.ask(ctx, host, greetingTimeout, nil, fmt.Sprintf(
		`has=none; usher%[1]s >/dev/null 2>&1 && has=path; %[2]s%[1]s >/dev/null 2>&1 && has=copy; echo; echo $has $(uname -sm)`,
		speaks, in.program.installedPath()))
	if err != nil {
		return "", false, err
	}
	has, uname, _ := strings.Cut(answer, " ")
	there := Platform(uname)
	build, isGiven := in.builds[there]
	switch {
	case has != "none" && has != "path" && has != "copy":
		return "", false, fmt.Errorf("it answered %.80q, and not as a shell would; its login must be able to run sh", answer)
	case isGiven:
		return "installed from " + build.Path, true, in.send(ctx, host, build.program)
	case has == "copy":
		return "up to date", false, nil
	case there == ownPlatform:
		program, err := in.own()
		if err == nil {
			err = in.send(ctx, host, program)
		}
		return "installed", true, err
	case has == "path":
		return "uses the usher on its PATH", false, nil
	}
	return "", false, fmt.Errorf("it is %s and this usher is for %s; add --from with the release's usher_VERSION_%s.tar.gz, or a build for %[1]s",
		there, ownPlatform, strings.ReplaceAll(there, "/", "_"))
}

// send has each host write a file of its own, since hosts may share a home, and rename it once it is whole and runs.
func (in *Installer) send(ctx context.Context, host Host, program []byte) error {
	const (
		cannotRun = `the copy does not run there: $(echo $said); send a release with --from, ` +
			`or put usher on its PATH if its home allows no programs`
		otherVersion = "that build is of another version than this usher; send one of the same release"
	)
	_, err := in.ssh.ask(ctx, host, copyTimeout, bytes.NewReader(program), fmt.Sprintf(
		`set -e; fail() { echo "$1" >&2; exit 1; }; mkdir -p %[1]s; new=$(mktemp %[1]s/new.XXXXXX); trap 'rm -f "$new"' EXIT; `+
			`cat >"$new"; test $(wc -c <"$new") -eq %[2]d; chmod 700 "$new"; `+
			`said=$("$new" agent --help 2>&1 >/dev/null </dev/null) || fail "%[5]s"; "$new"%[3]s || fail "%[6]s"; `+
			`mv -f "$new" %[4]s; find %[1]s -name "usher-*" -mtime +30 -exec rm -f {} + || true`,
		installFolder, len(program), speaks, in.program.installedPath(), cannotRun, otherVersion))
	return err
}

// Platform gives a system and a processor Go's names: "Linux x86_64" becomes "linux/amd64". Either may be missing.
func Platform(text string) string {
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(text, "/", " ")))
	for i, word := range words {
		words[i] = cmp.Or(goNames[word], word)
	}
	return strings.Join(words, "/")
}
