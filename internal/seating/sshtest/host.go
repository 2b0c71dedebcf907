package sshtest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const startTimeout = 20 * time.Second

// Host is one sshd, and everything started through it.
type Host struct {
	Name string
	Core int
	Port int
	Home string // the HOME of its sessions
	// Login is a shell command that runs before each session's own, from the next Start.
	Login string

	sshd, keys string
	mark       string // in the environment of its sessions, which finds them even as orphans
	server     *os.Process
	exited     chan struct{}
}

// Start starts the host. After Kill it starts it again, on the same port.
func (h *Host) Start() error {
	if h.Port == 0 {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		h.Port, h.mark = int(listener.Addr().(*net.TCPAddr).AddrPort().Port()), "SSHTEST_HOST="+rand.Text()
		_ = listener.Close()
	}
	config, log := h.Home+".conf", h.Home+".log"
	if err := os.MkdirAll(h.Home, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(config, []byte(h.config()), 0o600); err != nil {
		return err
	}
	_ = os.Remove(log)
	cmd := exec.Command("taskset", "-c", strconv.Itoa(h.Core), h.sshd, "-D", "-f", config, "-E", log) //nolint:gosec // paths of ours
	cmd.SysProcAttr = serverAttributes()
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	h.server, h.exited = cmd.Process, exited
	go func() { _ = cmd.Wait(); close(exited) }()

	for overdue := time.After(startTimeout); ; {
		said, _ := os.ReadFile(log)
		if bytes.Contains(said, []byte("Server listening")) {
			return nil
		}
		select {
		case <-exited:
			said, _ = os.ReadFile(log)
			return fmt.Errorf("sshd exited: %s", said)
		case <-overdue:
			return fmt.Errorf("sshd did not start: %s", said)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (h *Host) config() string {
	login := "none"
	if h.Login != "" {
		login = h.Login + `; eval "$SSH_ORIGINAL_COMMAND"`
	}
	return fmt.Sprintf(`ListenAddress 127.0.0.1:%d
HostKey %q
AuthorizedKeysFile %q
SetEnv %q %s
ForceCommand %s
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
MaxStartups 200
MaxSessions 200
`, h.Port, filepath.Join(h.keys, "host_key"), filepath.Join(h.keys, "user_key.pub"), "HOME="+h.Home, h.mark, login)
}

// Hang stops every process of the host. Its port still accepts connections, but nothing answers.
func (h *Host) Hang() {
	// A process may fork before it stops, so go on until no new one turns up.
	stopped := map[int]bool{}
	for more := true; more; {
		more = false
		for _, pid := range h.Processes() {
			if !stopped[pid] {
				_ = syscall.Kill(pid, syscall.SIGSTOP)
				stopped[pid], more = true, true
			}
		}
	}
}

// Resume undoes Hang.
func (h *Host) Resume() { h.signal(syscall.SIGCONT) }

// Kill ends every process of the host at once, as a power cut would.
func (h *Host) Kill() {
	if h.server == nil {
		return
	}
	h.Hang()
	h.signal(syscall.SIGKILL)
	<-h.exited
	h.server = nil
}

func (h *Host) signal(signal syscall.Signal) {
	for _, pid := range h.Processes() {
		_ = syscall.Kill(pid, signal)
	}
}
