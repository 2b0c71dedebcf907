package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// Pooler puts a PgBouncer in that mode before the server, until t ends, and returns its URL.
// It skips t where PgBouncer is not installed.
func (s *Server) Pooler(t testing.TB, mode string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Skip("PgBouncer is not installed")
		}
	}
	port, settings := s.freePort(), filepath.Join(s.dir, mode+".ini")
	text := fmt.Sprintf("[databases]\npostgres = host=127.0.0.1 port=%d user=usher\n[pgbouncer]\n"+
		"listen_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\npool_mode = %s\n", s.port, port, mode)
	pooler := exec.Command(program, settings) //nolint:gosec // PgBouncer itself
	pooler.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	if err = os.WriteFile(settings, []byte(text), 0o644); err == nil { //nolint:gosec // another user reads it
		err = pooler.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = pooler.Process.Kill()
		_ = pooler.Wait()
	})
	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			return "postgres://usher@" + address + "/postgres?sslmode=disable"
		}
	}
	t.Fatal("PgBouncer did not start")
	return ""
}
