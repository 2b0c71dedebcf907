// Package pgtest runs a real PostgreSQL on loopback, for tests.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/usher/usher/internal/testrun/freeport"
)

// Server is a PostgreSQL of its own for one test. Its methods fail that test if they fail.
type Server struct {
	t        testing.TB
	programs string // the folder with initdb and postgres
	dir      string
	port     int
	owner    *syscall.Credential // nil unless the tests run as root, which PostgreSQL refuses
	process  *os.Process         // nil while it is stopped
	exited   chan struct{}
	schemas  int
}

// Start starts a server that stops when the test ends. It skips the test where PostgreSQL is not installed.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, programs: findPrograms()}
	if s.programs == "" {
		t.Skip("PostgreSQL is not installed: no initdb on the PATH or in /usr/lib/postgresql")
	}
	dir, err := os.MkdirTemp("", "pgtest") //nolint:usetesting // another user must reach it, and cannot enter t.TempDir
	s.must(err)
	s.dir = dir
	t.Cleanup(func() {
		s.Kill()
		_ = os.RemoveAll(dir)
	})
	if os.Geteuid() == 0 {
		s.giveToNobody()
	}
	initdb := s.command("initdb", "--pgdata=data", "--username=usher", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	s.port = s.freePort()
	s.Restart()
	return s
}

func (s *Server) freePort() int {
	ports, err := freeport.Find(1)
	s.must(err)
	return ports[0]
}

func findPrograms() string {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb)
	}
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1])
	}
	return ""
}

func (s *Server) giveToNobody() {
	nobody, err := user.Lookup("nobody")
	s.must(err)
	uid, err := strconv.Atoi(nobody.Uid)
	s.must(err)
	gid, err := strconv.Atoi(nobody.Gid)
	s.must(err)
	s.must(os.Chown(s.dir, uid, gid))
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// URL returns the address of its database, which stays the same across restarts.
func (s *Server) URL() string {
	return fmt.Sprintf("postgres://usher@127.0.0.1:%d/postgres?sslmode=disable", s.port)
}

// NewSchema returns a URL like that of an empty database, far sooner than another Start would.
func (s *Server) NewSchema() string {
	s.t.Helper()
	s.schemas++
	name := fmt.Sprintf("schema%d", s.schemas)
	s.must(s.exec("CREATE SCHEMA " + name))
	return s.URL() + "&search_path=" + name
}

// Stop shuts it down in good order, ending its sessions.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Kill ends all its processes at once, with no checkpoint, so that the next start recovers as from a crash.
func (s *Server) Kill() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal syscall.Signal) {
	if s.process != nil {
		_ = s.process.Signal(signal) // fails only if it has exited
		<-s.exited
		s.process = nil
	}
}

// Restart stops it if it is running, starts it, and waits until it answers.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	s.must(err)
	defer log.Close()
	postgres := s.command("postgres", "-D", "data", "-p", strconv.Itoa(s.port),
		"-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=")
	postgres.Stderr = log
	s.must(postgres.Start())
	exited := make(chan struct{})
	s.process, s.exited = postgres.Process, exited
	go func() {
		_ = postgres.Wait()
		close(exited)
	}()
	for deadline := time.After(time.Minute); s.exec("SELECT 1") != nil; {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		said, _ := os.ReadFile(log.Name())
		s.t.Fatalf("PostgreSQL did not start:\n%s", said)
	}
}

func (s *Server) exec(sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.URL())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, sql)
	return err
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, program), args...) //nolint:gosec // PostgreSQL's own programs
	cmd.Dir = s.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
