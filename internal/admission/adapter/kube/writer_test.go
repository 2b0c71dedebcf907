package kube

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/formats/config"
)

func TestAnnotationsAloneDoNotMarkAPodForDeletion(t *testing.T) {
	reader, full := newPodReader(&config.Kube{}), kubetest.Pod("a", "p", "cpu=1")
	full.UID, full.OwnerReferences = "uid", []metav1.OwnerReference{{Kind: "Job", Controller: new(true)}}
	patch := (&write{pod: reader.read(full), pinTo: "n"}).patch()
	full.Annotations = patch.Metadata.Annotations
	if to := reader.read(full).pinnedTo; to != "" {
		t.Errorf("with no affinity it passes for pinned to %q", to)
	}
	full.Spec.Affinity = patch.Spec.Affinity
	if to := reader.read(full).pinnedTo; to != "n" {
		t.Errorf("after the whole patch it is pinned to %q", to)
	}
}

func TestAPinLeavesAnEmptyTermEmpty(t *testing.T) {
	zoned := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: corev1.NodeSelectorOpExists}}}
	c := newConstraint(nil, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}, zoned}}, nil)
	pinned := newConstraint(nil, c.pinnedTo("n"), nil)
	if !pinned.isPinnedTo("n") || pinned.accepts("n", nil, nil) || !pinned.accepts("n", map[string]string{"zone": "x"}, nil) {
		t.Errorf("the terms are %v", pinned.required)
	}
	if c.required.NodeSelectorTerms = c.required.NodeSelectorTerms[:1]; c.isPinnedTo("n") {
		t.Error("an empty term passes for a pin")
	}
}

func TestAGateThatIsPutBackIsRemovedAgain(t *testing.T) {
	withStage(t, func(s *stage) {
		s.add("p", "cpu=1", asItIs)
		s.settle()
		unchanged, writes := must(json.Marshal(s.pods["p"])), make(chan struct{})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(unchanged)
			select {
			case writes <- struct{}{}:
			case <-t.Context().Done():
			}
		}))
		t.Cleanup(server.Close)
		s.ctl.writer.client = kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL})
		go s.ctl.writer.run(t.Context())
		for seen, limit := 0, time.After(time.Minute); seen < 2; s.settle() {
			select {
			case <-writes:
				seen++
			case <-s.ctl.inbox.arrived:
			case <-limit:
				t.Fatal("it did not try again")
			}
		}
		if said, _ := s.ctl.reporter.take(topic{"p", writeFailed}); !strings.Contains(said.message, "put the gate usher/admission back") {
			t.Errorf("the pod is told %q", said.message)
		}
	})
}

func TestAPinnedPodIsDeletedOnlyWhilePinningIsOn(t *testing.T) {
	for pin, words := range map[bool]string{true: "so is deleted", false: "delete it"} {
		withStage(t, func(s *stage) {
			s.ctl.Pin, s.ctl.BindTimeout = pin, 0
			s.add("p", "cpu=1", func(p *corev1.Pod) {
				patch := (&write{pod: s.reader.read(p), pinTo: "a"}).patch()
				p.Annotations, p.Spec.Affinity, p.Spec.SchedulingGates = patch.Metadata.Annotations, patch.Spec.Affinity, nil
				p.OwnerReferences = []metav1.OwnerReference{{Kind: "Job", Controller: new(true)}}
			})
			s.wantCores("a:0 b:0 c:0")
			said, _ := s.ctl.reporter.take(topic{"p", notBound})
			if deletes := s.ctl.writer.queue.Len() > 0; deletes != pin || !strings.Contains(said.message, words) {
				t.Errorf("with pin %v, deleting is %v and the pod is told %q", pin, deletes, said.message)
			}
		})
	}
}
