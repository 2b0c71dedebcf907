package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func (s *site) flag(name string) string { return s.args[slices.Index(s.args, name)+1] }

// with returns the site with more flags, which override the earlier ones.
func (s *site) with(args ...string) *site {
	return &site{t: s.t, args: slices.Concat(s.args, args), postgres: s.postgres}
}

func (r *replica) submit(id string) (status int, reply request) {
	status = call(http.MethodPut, r.url+"/v1/requests/"+id, `{"demand":{"cpu":1}}`, &reply)
	return status, reply
}

func (r *replica) isReady() bool {
	response, err := client.Get(r.url + "/readyz")
	check(r.t, err)
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (r *replica) awaitSaying(text string) {
	r.t.Helper()
	await(r.t, "the log to say "+text, func() bool { return strings.Contains(r.said(), text) })
}

func TestALostLogStopsTheStartUntilTheLossIsAccepted(t *testing.T) {
	s := newSite(t, "sqlite", 1, 100)
	r := s.start()
	for i := range 20 {
		r.submit(fmt.Sprint(i))
	}
	r.kill()
	check(t, os.Remove(filepath.Join(s.flag("--data"), "ledger.db-wal")))
	if r = s.launch(); r.exitCode() != 2 || !strings.Contains(r.said(), "--accept-data-loss") {
		t.Fatalf("the start ended with %d", r.exitCode())
	}
	r = s.with("--accept-data-loss").start()
	r.awaitSaying("going on with a ledger that has lost data")
	r.kill()
	s.start()
}

func TestAServiceWhoseFolderIsDeletedStopsDeciding(t *testing.T) {
	s := newSite(t, "sqlite", 1, 100)
	r := s.start()
	r.submit("before")
	check(t, os.RemoveAll(s.flag("--data")))
	if status, _ := r.submit("after"); status != http.StatusServiceUnavailable || r.isReady() {
		t.Fatalf("an order got %d", status)
	}
	r.awaitSaying("restore a backup")
	r.signal(syscall.SIGTERM)
	if code := r.exitCode(); code != 2 {
		t.Fatalf("the exit code is %d", code)
	}
}

func TestSIGHUPIsLoggedAndEndsNothing(t *testing.T) {
	r := newSite(t, "sqlite", 1, 1).start()
	r.signal(syscall.SIGHUP)
	r.awaitSaying("SIGHUP")
	r.awaitAnswers()
}

func TestReplicas(t *testing.T) {
	s := newSite(t, "postgres", 2, 4)
	leader := s.start()
	withCluster := func(yaml string) *site {
		path := filepath.Join(t.TempDir(), "cluster.yaml")
		check(t, os.WriteFile(path, []byte(yaml), 0o600))
		return s.with("--cluster", path)
	}
	alike := withCluster("# the same\nnodes: [{name: host, count: 2, capacity: {cpu: 4000m}}]").start()

	t.Run("one with another setup is not ready", func(t *testing.T) {
		for _, other := range []*site{
			withCluster("nodes: [{name: host, count: 1, capacity: {cpu: 4}}]"),
			withCluster("nodes: [{name: host, count: 2, capacity: {cpu: 4}}]\ncustomers: [{name: a, max_rejected_share: 0.1}]"),
			s.with("--policy", "auto"), s.with("--shadow"),
		} {
			r := other.start()
			if r.isReady() {
				t.Errorf("ready with %v", other.args[len(s.args):])
			}
			r.awaitSaying("it has another")
			r.kill()
		}
		if !alike.isReady() || !leader.isReady() {
			t.Error("one with the same setup is not ready")
		}
	})

	t.Run("an early release outlasts a failover", func(t *testing.T) {
		if status := call(http.MethodDelete, leader.url+"/v1/requests/late", "", new(request)); status != http.StatusNoContent {
			t.Fatalf("the release got %d", status)
		}
		leader.kill()
		alike.awaitAnswers()
		if _, reply := alike.submit("late"); reply.Status != "released" || len(reply.Nodes) > 0 {
			t.Fatalf("the order got %+v", reply)
		}
	})
}
