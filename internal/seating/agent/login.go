package agent

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/usher/usher/internal/seating/launch"
	"github.com/usher/usher/internal/seating/wire"
)

const (
	loginTimeout = 10 * time.Second
	// selfVariable names this program to the login shell, which spares quoting it for every kind of shell.
	selfVariable = "USHER_AGENT"
)

// jobEnvironment is that of a login, where owners set up their toolchains. The shell that sshd
// starts for a command reads no profile.
var jobEnvironment = sync.OnceValues(func() ([]string, error) {
	login, err := askLoginShell(os.Getenv("SHELL"))
	if err != nil {
		return os.Environ(), err
	}
	login = slices.DeleteFunc(login, func(entry string) bool { return strings.HasPrefix(entry, selfVariable+"=") })
	return launch.Env(login, []string{"PATH=" + joinPaths(os.Getenv("PATH"), launch.Path(login))}), nil
})

// loginNotice says so if a job goes without what the profile sets up, such as the right compiler.
func loginNotice() string {
	if _, err := jobEnvironment(); err != nil {
		return "its login profile failed or took over 10 seconds, so the job runs without the variables that it sets"
	}
	return ""
}

// awaitLogin waits for jobEnvironment, which a slow profile may hold up, unless the job is given up first.
func awaitLogin(released <-chan struct{}) {
	known := make(chan struct{})
	go func() { _, _ = jobEnvironment(); close(known) }()
	select {
	case <-known:
	case <-released:
	}
}

// TellEnvironment is what the login shell is asked to run.
func TellEnvironment(w io.Writer) error {
	if _, err := io.WriteString(w, wire.Greeting); err != nil {
		return err
	}
	return wire.Send(w, os.Environ())
}

func askLoginShell(shell string) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), loginTimeout)
	defer cancel()
	// The command is an argument, as a profile may read its input. It is the input too,
	// for a shell that the profile puts in this one's place, and for csh, which takes -l only by itself.
	const command = `exec "$` + selfVariable + `" agent --environment`
	cmd := exec.CommandContext(ctx, shell, "-l") //nolint:gosec // the user's own shell
	if !strings.HasSuffix(shell, "csh") {
		cmd.Args = append(cmd.Args, "-c", command)
	}
	// The empty lines answer a profile's questions, as Enter would.
	cmd.Stdin = strings.NewReader(strings.Repeat("\n", 32) + command + "\n")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), selfVariable+"="+self), &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Cancel = func() error {
		_ = output.Close() // a daemon that the profile started may hold the other end
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer func() { _ = cmd.Wait() }()
	reader := bufio.NewReader(output)
	if err := wire.AwaitGreeting(reader); err != nil {
		cancel()
		return nil, err
	}
	return wire.Receive[[]string](reader)
}

// joinPaths keeps the folders that a profile drops by setting the PATH afresh, as Debian's does.
// Those that led the session's PATH still lead.
func joinPaths(session, login string) string {
	folders, leading := strings.Split(login, ":"), 0
	leads := true
	for folder := range strings.SplitSeq(session, ":") {
		switch {
		case slices.Contains(folders, folder):
			leads = false
		case folder == "":
		case leads:
			folders, leading = slices.Insert(folders, leading, folder), leading+1
		default:
			folders = append(folders, folder)
		}
	}
	return strings.Join(folders, ":")
}
