package kube

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheConstraintsOfPodsThatHaveGoneMakeWayForOthers(t *testing.T) {
	for name, filler := range map[string]string{"many": "", "large": strings.Repeat("x", 1<<19)} {
		t.Run(name, func(t *testing.T) {
			withStage(t, func(s *stage) {
				onHost := func(host string) func(*corev1.Pod) {
					return func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: host} }
				}
				s.add("on-a", "cpu=6", on("a"))
				s.add("waits", "cpu=1", onHost("a"))
				s.settle()
				cs := s.ctl.classes
				for i := 0; cs.selector(new(newConstraint(map[string]string{"run": fmt.Sprint(i, filler)}, nil, nil))) != anywhere; i++ {
					if i*len(filler) > maxFilterBytes {
						t.Fatalf("it keeps %d of them", i)
					}
				}
				s.add("on-b", "cpu=6", on("b"))
				s.add("waits too", "cpu=1", onHost("b"))
				s.add("fits", "cpu=1", onHost("c"))
				s.wantUngating("fits")
				if s.wantCores("a:6 b:6 c:1"); len(cs.selectors) != 3 || len(cs.asked) != 3 || cs.filterBytes > 100 {
					t.Errorf("it keeps %d constraints of %d bytes, and %d traits", len(cs.selectors), cs.filterBytes, len(cs.asked))
				}
			})
		})
	}
}
