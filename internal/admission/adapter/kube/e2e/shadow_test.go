package e2e

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/live/ledger"
)

func TestShadowModeJudgesButWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	w.node("b", "cpu=8")
	w.AddNamespace(t, "watched", map[string]string{names.OptIn: names.Enabled})
	defer func() {
		must(w.core.Namespaces().Patch(w.ctx, "watched", types.MergePatchType, []byte(`{"metadata":{"labels":null}}`), metav1.PatchOptions{}))
	}()
	relay := w.newRelay(func(r *http.Request) bool { return r.Method != http.MethodGet })
	u := w.start("--kubeconfig", relay.kubeconfig, "--shadow", "--pin", "--patience", "0", "--bind-timeout", "1s", "--config", w.file("terms.yaml", "headroom_nodes: 1"))
	member := inGroup("pair", "2")
	w.awaitBound(w.pod("one", "cpu=3", in("watched"), ungated, member))
	w.awaitBound(w.pod("two", "cpu=3", in("watched"), ungated, member))
	// Pods of one second that usher hears of together are judged in any order.
	kubetest.Eventually(t, "the pair has been judged", func() bool { return len(u.requests()["group:pair"]) == 1 })
	w.awaitBound(w.pod("over", "cpu=4", in("watched"), ungated), w.pod("elsewhere", "cpu=4", ungated))
	w.pod("gated", "cpu=1", owned, annotated(names.Lifetime, "soon"))
	kubetest.Eventually(t, "the gated pod has been judged, and has given up its room", func() bool {
		got := u.requests()["gated"]
		return len(got) == 1 && got[0].Status == ledger.Released
	})
	u.awaitUse("cpu", "a:7 b:7")
	requests := u.requests()
	if len(requests) != 3 || requests["group:pair"][0].Shadow != "admitted" || requests["over"][0].Shadow != "refused" {
		t.Errorf("the ledger has %+v", requests)
	}
	if writes := relay.held.Load(); writes > 0 {
		t.Errorf("it tried %d writes", writes)
	}
}

func TestATrialSaysWhichRightsItNeedsAndThenNeedsNoLabel(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8")
	kubectl := func(args string) { must(w.Command(w.ctx, "kubectl", strings.Fields(args)...).Output()) }
	must(w.core.ServiceAccounts("default").Create(w.ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "viewer"}}, metav1.CreateOptions{}))
	flags := []string{"--shadow", "--kubeconfig", w.KubeconfigFor(t, "default", "viewer")}
	denied := w.command(append(flags, "--listen", "127.0.0.1:0")...)
	if said, _ := denied.CombinedOutput(); denied.ProcessState.ExitCode() != 2 || !strings.Contains(string(said), "let this account list and watch") {
		t.Fatalf("with no rights it ends with %d and says %s", denied.ProcessState.ExitCode(), said)
	}

	kubectl("create clusterrole viewer --verb=list,watch --resource=nodes,pods,namespaces,jobs.batch")
	kubectl("create clusterrolebinding viewer --clusterrole=viewer --serviceaccount=default:viewer")
	kubetest.Eventually(t, "the rights are in force", func() bool {
		return w.Command(w.ctx, "kubectl", "auth", "can-i", "list", "nodes", "--as=system:serviceaccount:default:viewer").Run() == nil
	})
	u := w.start(flags...)
	w.awaitBound(w.pod("system", "cpu=1", ungated, in("kube-system")), w.pod("judged", "cpu=2", ungated))
	u.awaitUse("cpu", "a:3")
	if requests := u.requests(); len(requests) != 1 || len(requests["judged"]) != 1 {
		t.Errorf("the ledger has %+v", requests)
	}
}
