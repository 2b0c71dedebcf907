package kube

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/live/inventory"
)

// add makes a gated pod, unless change says otherwise.
func (s *stage) add(name, requests string, change func(*corev1.Pod)) {
	p := kubetest.GatedPod("a", name, requests)
	p.UID = types.UID(name)
	change(p)
	s.put(p)
}

func asItIs(*corev1.Pod) {}

func on(node string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Spec.SchedulingGates, p.Spec.NodeName = nil, node }
}

func (s *stage) wantCores(want string) {
	s.t.Helper()
	s.settle()
	var got []string
	for _, n := range must(s.service.Nodes(s.t.Context(), inventory.Query{})).Nodes {
		got = append(got, fmt.Sprint(n.Name, ":", n.Used["cpu"]))
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		s.t.Fatalf("the cores in use are %v, want %s", got, want)
	}
}

func TestRoomThatWasPreemptedIsKeptForThePreemptor(t *testing.T) {
	withStage(t, func(s *stage) {
		for _, node := range stageNodes {
			s.add("on-"+node, "cpu=6", on(node))
		}
		s.add("waits", "cpu=6", asItIs)
		s.add("preemptor", "cpu=5", func(p *corev1.Pod) { p.Spec.SchedulingGates, p.Status.NominatedNodeName = nil, "b" })
		s.settle()
		s.remove("on-b")
		s.wantUngating("")
		s.wantCores("a:6 b:5 c:6")
	})
}

func TestNodesThatDoNotExistShareOneNameUntilTheyDo(t *testing.T) {
	withStage(t, func(s *stage) {
		s.add("early", "cpu=2", on("d"))
		s.add("stray", "cpu=3", on("nowhere"))
		_, changes, _ := s.ctl.gather()
		for _, h := range changes.Holdings {
			if !slices.Equal(h.Bound, []string{noSuchNode}) {
				t.Errorf("the service is told of %q", h.Bound)
			}
		}
		s.wantCores("a:0 b:0 c:0")
		s.ctl.inbox.post(update{node: readNode(kubetest.Node("d", "cpu=6"))})
		s.wantCores("a:0 b:0 c:0 d:2")
		s.remove("stray")
		if s.settle(); len(s.ctl.strays) > 0 {
			t.Error("a stray is remembered")
		}
	})
}

func TestInShadowModeAPodThatIsBoundAtOnceIsCounted(t *testing.T) {
	withStage(t, func(s *stage) {
		s.ctl.shadow = true
		for _, node := range stageNodes {
			s.add("on-"+node, "cpu=6", on(node))
		}
		s.add("quick", "cpu=1", asItIs)
		s.add("quick", "cpu=1", on("a"))
		s.wantCores("a:7 b:6 c:6")
	})
}
