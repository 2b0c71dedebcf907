package dispatcher

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// A helper inherits its lock and its listening socket, after the three standard streams.
const (
	lockDescriptor   = 3
	socketDescriptor = 4
)

// spawn starts a helper, unless another process holds the lock. Since the socket listens before
// the helper runs, nobody has to wait for it to be ready.
func (c *Client) spawn() (started bool, err error) {
	p := c.paths
	lock, err := os.OpenFile(p.lock, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return false, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	} else if err != nil {
		return false, &os.PathError{Op: "lock", Path: p.lock, Err: err}
	}
	_ = os.Remove(p.socket)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: p.socket, Net: "unix"})
	if err != nil {
		return false, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return false, err
	}
	defer socket.Close()
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	defer log.Close()

	withholdDescriptors()
	helper := exec.Command(c.program.Path, "hosts", "helper", p.state) //nolint:gosec // this program
	helper.Dir, helper.Stderr, helper.ExtraFiles = "/", log, []*os.File{lock, socket}
	helper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := helper.Start(); err != nil {
		return false, err
	}
	go func() { _ = helper.Wait() }()
	if p.homeProblem != nil {
		c.notice(fmt.Sprintf("%v, so what is learned is kept in %s; point XDG_STATE_HOME at a lasting folder", p.homeProblem, p.state))
	}
	return true, nil
}

// withholdDescriptors keeps from the helper what the client inherited, such as make's job pipe or
// a lock, whose owners would otherwise wait for the helper to exit.
func withholdDescriptors() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if descriptor, err := strconv.Atoi(entry.Name()); err == nil && descriptor > 2 {
			syscall.CloseOnExec(descriptor)
		}
	}
}

// inherit takes over what spawn passed on.
func inherit() (lock *os.File, listener net.Listener, err error) {
	socket := os.NewFile(socketDescriptor, "socket")
	if listener, err = net.FileListener(socket); err != nil {
		return nil, nil, errors.New("the helper is started by usher run, not by hand")
	}
	syscall.CloseOnExec(lockDescriptor)
	return os.NewFile(lockDescriptor, "lock"), listener, socket.Close()
}
