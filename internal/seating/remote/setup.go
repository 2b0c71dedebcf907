package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/usher/usher/internal/seating/wire"
)

const copyTimeout = 10 * time.Minute

// architectures turns uname's names into Go's, where they differ.
var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm", "loongarch64": "loong64"}

// Setup copies the program to a host, unless it is there already, and says what it did.
func Setup(ctx context.Context, ssh SSH, host Host, program Program) (string, error) {
	if host.Name == Local {
		return "this machine needs no copy", nil
	}
	speaks := " agent --speaks " + wire.Protocol + " </dev/null"
	answer, err := ssh.ask(ctx, host, greetingTimeout, nil,
		program.installedPath()+speaks+" 2>/dev/null && echo && echo ready || { echo; uname -sm; }")
	if err != nil {
		return "", err
	}
	if answer == "ready" {
		return "up to date", nil
	}
	if there, here := platform(answer), runtime.GOOS+"/"+runtime.GOARCH; there != here {
		return "", fmt.Errorf("it is %s and this usher is for %s; put a build for %[1]s on its PATH", there, here)
	}

	file, err := os.Open(program.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	// Hosts may share a home, so each writes a file of its own and renames it once it is whole and runs.
	_, err = ssh.ask(ctx, host, copyTimeout, file, fmt.Sprintf(`set -e; mkdir -p %[1]s; new=$(mktemp %[1]s/new.XXXXXX); `+
		`trap 'rm -f "$new"' EXIT; cat >"$new"; test $(wc -c <"$new") -eq %[2]d; chmod 700 "$new"; "$new"%[3]s; `+
		`mv -f "$new" %[4]s; find %[1]s -name "usher-*" -mtime +30 -exec rm -f {} + || true`,
		installFolder, info.Size(), speaks, program.installedPath()))
	if err != nil {
		return "", err
	}
	return "installed", nil
}

// ask runs a script and returns the last line that it printed.
func (s SSH) ask(ctx context.Context, host Host, timeout time.Duration, input io.Reader, script string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd, err := s.Command(ctx, host, script)
	if err != nil {
		return "", err
	}
	var answer, complaints tail
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, &answer, &complaints
	switch err := cmd.Run(); {
	case err == nil:
		return answer.lastLine(), nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "", fmt.Errorf("no answer in %v", timeout)
	default:
		return "", complaints.explain(err)
	}
}

func platform(uname string) string {
	system, machine, _ := strings.Cut(strings.ToLower(uname), " ")
	if name, ok := architectures[machine]; ok {
		machine = name
	}
	return system + "/" + machine
}
