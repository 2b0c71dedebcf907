package remote

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/usher/usher/internal/seating/launch"
)

const connectTimeout = 10 * time.Second

// ErrLogin marks a failure that waiting will not mend.
var ErrLogin = errors.New("cannot log in")

// SSH is how a client would run ssh itself. The helper outlives clients, so each brings its own.
type SSH struct {
	Program   string // empty if there is none on the client's PATH
	Config    string // an absolute path, or empty for the user's own
	Directory string
	Env       []string
	Timeout   time.Duration // of silence, after which a host counts as lost
}

// Command runs a POSIX shell script of one line on a host, whatever the login shell there.
func (s SSH) Command(ctx context.Context, host Host, script string) (*exec.Cmd, error) {
	if s.Program == "" {
		return nil, errors.New("there is no ssh on the PATH; install the OpenSSH client")
	}
	args := []string{"-T"}
	for _, option := range []string{
		"BatchMode=yes",    // nobody is there to answer a prompt
		"ControlMaster=no", // use a shared connection that the user has opened, but own none
		"ClearAllForwardings=yes",
		"RemoteCommand=none",
		fmt.Sprintf("ConnectTimeout=%.0f", connectTimeout.Seconds()),
		fmt.Sprintf("ServerAliveInterval=%.0f", s.Timeout.Seconds()), // ends an ssh that its helper left behind
	} {
		args = append(args, "-o", option)
	}
	if s.Config != "" {
		args = append(args, "-F", s.Config)
	}
	args = append(args, "--", host.destination(), "exec sh -c "+launch.Quote(script))
	cmd := exec.CommandContext(ctx, s.Program, args...) //nolint:gosec // the user's own ssh
	cmd.Env, cmd.WaitDelay = s.Env, time.Second
	if _, err := os.Stat(s.Directory); err == nil {
		cmd.Dir = s.Directory // a config may hold relative paths
	}
	return cmd, nil
}

// Program is a build of usher.
type Program struct {
	Path   string
	Digest string
}

// Identify reads the program at path.
func Identify(path string) (Program, error) {
	file, err := os.Open(path)
	if err != nil {
		return Program{}, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return Program{Path: path, Digest: hex.EncodeToString(hash.Sum(nil)[:8])}, err
}

// installFolder is where Setup puts copies, in a shell's words.
const installFolder = `"$HOME"/.local/share/usher`

func (p Program) installedPath() string { return installFolder + "/usher-" + p.Digest }

// places are where a host may keep usher, in a shell's words. The copy of this very build comes first.
func (p Program) places() string { return p.installedPath() + " " + launch.Quote(p.Path) + " usher" }

// Script is a shell's line that runs usher with the line's own arguments, wherever a host keeps it.
func (p Program) Script() string {
	return `for usher in ` + p.places() + `; do command -v "$usher" >/dev/null && exec "$usher" "$@"; done; ` +
		`echo "usher is not installed there; run: usher hosts setup" >&2; exit 127`
}

// A tail keeps the end of what a program printed.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const keptBytes = 4 << 10
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-keptBytes):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.text)
}

// lastLine is where ssh gives its reason.
func (t *tail) lastLine() string {
	text := strings.TrimSpace(t.String())
	return strings.Map(func(r rune) rune {
		if r < ' ' || r == 0x7f {
			return -1
		}
		return r
	}, text[strings.LastIndexByte(text, '\n')+1:])
}

// explain turns a failure into the words of the program that failed, with a fix where one is known.
func (t *tail) explain(err error) error {
	line := strings.TrimSuffix(t.lastLine(), ".")
	switch text := t.String(); {
	case line == "":
		return err
	case strings.Contains(line, "Host key verification failed"):
		return fmt.Errorf("%w: %s; connect once with ssh to check its key", ErrLogin, line)
	case strings.Contains(text, "Permission denied ("), strings.Contains(text, "Too many authentication failures"):
		return fmt.Errorf("%w: %s; usher cannot ask for a password, so load a key with ssh-add", ErrLogin, line)
	}
	return errors.New(line)
}
