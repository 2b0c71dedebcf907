package kube

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/formats/config"
)

// withStage plays a scene on three nodes of 6 cores.
func withStage(t *testing.T, scene func(*stage)) {
	t.Helper()
	s := &stage{t: t, dir: t.TempDir(), reader: newPodReader(&config.Kube{}), pods: map[string]*corev1.Pod{}, stop: func() {}}
	s.restart()
	defer func() { s.stop() }()
	scene(s)
}

// enlist adds gated pods to a group of three, each of which fills a node.
func (s *stage) enlist(owner types.UID, podNames ...string) {
	for _, name := range podNames {
		p := kubetest.GatedPod("a", name, "cpu=6")
		p.UID, p.CreationTimestamp = types.UID(name), metav1.Unix(1, 0)
		p.Labels[names.Group], p.Annotations[names.GroupSize] = "g", "3"
		p.OwnerReferences = []metav1.OwnerReference{{Kind: "Job", UID: owner, Controller: new(true)}}
		s.put(p)
	}
	s.settle()
}

// runOnSeat takes an admitted pod to its node and a phase. The controller has yet to hear of it.
func (s *stage) runOnSeat(name string, phase corev1.PodPhase) {
	p := s.pods[name]
	p.Spec.SchedulingGates, p.Spec.NodeName, p.Status.Phase = nil, s.ctl.members[p.UID].seat, phase
	s.put(p)
}

func (s *stage) wantUngating(want string) {
	s.t.Helper()
	s.settle()
	var got []string
	for _, m := range s.ctl.members {
		if m.gated && m.admitted {
			got = append(got, m.Name)
		}
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		s.t.Fatalf("the gates of %v are to go, want those of [%s]", got, want)
	}
}

func TestASiblingInheritsNoSeatInABrokenGroup(t *testing.T) {
	withStage(t, func(s *stage) {
		s.enlist("job", "p1", "p2", "p3", "p4")
		s.wantUngating("p1 p2 p3")
		s.runOnSeat("p1", corev1.PodRunning)
		s.runOnSeat("p2", corev1.PodFailed)
		s.remove("p3")
		s.restart()
		s.wantUngating("")
		s.enlist("job", "p5")
		s.wantUngating("p4 p5")
	})
}

func TestANewLeaderFinishesAGroupThatIsWhole(t *testing.T) {
	for _, phase := range []corev1.PodPhase{corev1.PodRunning, corev1.PodSucceeded} {
		withStage(t, func(s *stage) {
			s.enlist("job", "p1", "p2", "p3")
			s.runOnSeat("p1", phase)
			s.restart()
			s.wantUngating("p2 p3")
		})
	}
}

func TestAPinnedPodOutlastsAnOutage(t *testing.T) {
	withStage(t, func(s *stage) {
		s.enlist("job", "p1", "p2", "p3")
		p, m := s.pods["p1"], s.ctl.members["p1"]
		patch := (&write{pod: m.pod, pinTo: m.seat}).patch()
		maps.Copy(p.Annotations, patch.Metadata.Annotations)
		p.Spec.SchedulingGates, p.Spec.Affinity = nil, patch.Spec.Affinity
		s.restart()
		back := time.Now()
		s.settle()
		if m = s.ctl.members["p1"]; !m.admitted || m.pinnedTo == "" || m.unboundSince.Before(back) {
			t.Errorf("the outage counts towards its deletion: %+v", m)
		}
	})
}
