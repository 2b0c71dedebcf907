package guides

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/usher/usher/internal/testrun/freeport"
)

const root = "../.."

// programs is the folder of the built usher.
var programs string

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", filepath.Join(programs, "usher"), root+"/cmd/usher").CombinedOutput()
})

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "usher-guides"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(programs) }()
	m.Run()
}

// A reader follows a guide. A test may add to the folders, env, prelude and inPlaceOf before it calls follow.
type reader struct {
	t            *testing.T
	folder, home string
	env          []string // later ones win
	prelude      string   // shell that runs first
	inPlaceOf    []string // pairs of a text in the guide, and what stands for it
	port         string
}

func newReader(t *testing.T) *reader {
	t.Helper()
	if output, err := build(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	r := &reader{t: t, folder: t.TempDir(), home: t.TempDir()}
	ports, err := freeport.Find(1)
	r.must(err)
	r.port = strconv.Itoa(ports[0])
	r.must(os.CopyFS(r.folder, os.DirFS(root+"/docs/samples")))
	r.env = []string{"HOME=" + r.home, "PATH=" + programs + ":" + os.Getenv("PATH"), "TZ=UTC", "USHER_SERVER=http://127.0.0.1:" + r.port}
	return r
}

func (r *reader) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// follow runs a page, such as docs/guides/vm-provider.md, and checks the output that it shows. With -v it logs all output.
func (r *reader) follow(page string) {
	r.t.Helper()
	text, err := os.ReadFile(filepath.Join(root, page))
	r.must(err)
	blocks := blocksOf(strings.NewReplacer(append(r.inPlaceOf, ":8470", ":"+r.port)...).Replace(string(text)))
	outputs := r.t.TempDir()
	outputOf := func(b block) string { return filepath.Join(outputs, strconv.Itoa(b.line)) }

	script := []byte("set -e\n" + r.prelude + "\n")
	for _, b := range blocks {
		if b.title() != "" {
			r.must(os.WriteFile(outputOf(b), []byte(b.text), 0o600))
			script = fmt.Appendf(script, "cp %q %q\n", outputOf(b), b.title())
		} else if b.info == "sh" {
			script = fmt.Appendf(script, "{\n%s} >%q 2>&1\n", b.text, outputOf(b))
		}
	}
	failure := r.bash(string(script))

	printed, ran := "", 0
	for _, b := range blocks {
		if b.info == "sh" {
			output, err := os.ReadFile(outputOf(b))
			if err != nil {
				break // the block before it failed
			}
			printed, ran = string(output), ran+1
			r.t.Logf("%s:%d:\n%s%s", page, b.line, b.text, printed)
		} else if line, missing := firstMissing(b.text, printed); b.info == "text" && missing {
			r.t.Errorf("%s:%d shows a line that was not printed: %s", page, b.line, line)
		}
	}
	if failure != nil || ran == 0 {
		r.t.Fatalf("%s stopped after %d blocks: %v", page, ran, failure)
	}
}

// bash runs a script, and ends what it leaves running.
func (r *reader) bash(script string) error {
	log, err := os.Create(filepath.Join(r.t.TempDir(), "log")) // not a pipe, which a job in the background would hold open
	r.must(err)
	defer log.Close()
	shell := exec.CommandContext(r.t.Context(), "bash", "-c", script)
	shell.Dir, shell.Env, shell.Stderr = r.folder, r.env, log
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	r.must(shell.Start())
	err = shell.Wait()
	_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // fails if nothing is left
	if err != nil {
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w\n%s", err, said)
	}
	return nil
}
