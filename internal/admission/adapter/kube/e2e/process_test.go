package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/testrun/freeport"
)

var (
	// The garbage collector would delete the pods whose owners the tests make up.
	shared = kubetest.Shared{Options: kubetest.Options{
		Controllers: slices.DeleteFunc(slices.Clone(kubetest.WorkloadControllers), func(name string) bool { return name == "garbage-collector-controller" }),
	}}
	programs string
	build    = sync.OnceValue(func() error {
		if said, err := exec.Command("go", "build", "-o", programs, "../../../../../cmd/usher", "../../../../../cmd/usher-kube").CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, said)
		}
		return nil
	})
)

func TestMain(m *testing.M) {
	programs = must(os.MkdirTemp("", "usher-kube-"))
	code := m.Run()
	shared.Stop()
	_ = os.RemoveAll(programs)
	os.Exit(code)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An usher is a running `usher kube`.
type usher struct {
	t       *testing.T
	address string
	cmd     *exec.Cmd
	log     bytes.Buffer // to read once it has exited
	exited  chan struct{}
	err     error
}

// launch does not wait for it. All that a test launches share a folder, and so a ledger.
func (w *world) launch(flags ...string) *usher {
	u := &usher{t: w.t, address: fmt.Sprint("127.0.0.1:", must(freeport.Find(1))[0]), exited: make(chan struct{})}
	u.cmd = w.command(append([]string{"--listen", u.address}, flags...)...)
	u.cmd.Stderr = &u.log
	if err := u.cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	go func() {
		u.err = u.cmd.Wait()
		close(u.exited)
	}()
	w.t.Cleanup(func() {
		if u.signal(syscall.SIGTERM); w.t.Failed() || strings.Contains(u.log.String(), "internal error") {
			w.t.Errorf("usher ended with %v, and said:\n%s", u.err, &u.log)
		}
	})
	return u
}

func (w *world) start(flags ...string) *usher {
	w.t.Helper()
	u := w.launch(flags...)
	u.awaitReady()
	return u
}

func (w *world) command(args ...string) *exec.Cmd {
	cmd := w.Command(w.ctx, filepath.Join(programs, "usher"), append([]string{"kube", "--kubeconfig", w.Kubeconfig()}, args...)...)
	cmd.Dir = w.dir
	return cmd
}

func (u *usher) signal(s syscall.Signal) {
	_ = u.cmd.Process.Signal(s) // it may have exited
	<-u.exited
}

func (u *usher) stop() {
	u.t.Helper()
	if u.signal(syscall.SIGTERM); u.err != nil {
		u.t.Fatal(u.err)
	}
}

func (u *usher) awaitReady() {
	u.t.Helper()
	kubetest.Eventually(u.t, "usher is ready", func() bool {
		select {
		case <-u.exited:
			u.t.Fatal("usher has exited")
		default:
		}
		return u.call(http.MethodGet, "/readyz", "", nil) == http.StatusOK
	})
}

// call returns the status, or 0 if there was no answer.
func (u *usher) call(method, path, body string, into any) int {
	reply, err := http.DefaultClient.Do(must(http.NewRequest(method, "http://"+u.address+path, strings.NewReader(body))))
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	if into != nil && json.NewDecoder(reply.Body).Decode(into) != nil {
		return 0
	}
	return reply.StatusCode
}

// awaitUse waits until usher has the nodes so, as in "a:4 b:0(cordoned)" for the use of a resource.
func (u *usher) awaitUse(resource, want string) {
	u.t.Helper()
	got := ""
	defer func() {
		if got != want {
			u.t.Log("usher has", got)
		}
	}()
	kubetest.Eventually(u.t, "usher has "+want, func() bool {
		var page view.NodePage
		u.call(http.MethodGet, "/v1/nodes", "", &page)
		var parts []string
		for _, n := range page.Nodes {
			parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s:%s(%s)", n.Name, n.Used[resource], n.State), "(open)"))
		}
		slices.Sort(parts)
		got = strings.Join(parts, " ")
		return got == want
	})
}

// requests returns the ledger's, by the name of their pod or group, oldest first.
func (u *usher) requests() map[string][]view.Request {
	var page view.RequestPage
	u.call(http.MethodGet, "/v1/requests?limit=1000", "", &page)
	byName := map[string][]view.Request{}
	for _, r := range slices.Backward(page.Requests) {
		name := strings.Split(r.ID, "/")[1]
		byName[name] = append(byName[name], r)
	}
	return byName
}
