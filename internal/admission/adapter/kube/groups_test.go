package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestMembersThatSucceededCountForTheirOwnRunAlone(t *testing.T) {
	for name, c := range map[string]struct {
		lastEnds corev1.PodPhase
		owner    types.UID
		want     string
	}{
		"a replacement":        {corev1.PodFailed, "job", "p4"},
		"another job":          {corev1.PodFailed, "later", ""},
		"the owner's next run": {corev1.PodSucceeded, "job", ""},
	} {
		t.Run(name, func(t *testing.T) {
			withStage(t, func(s *stage) {
				s.enlist("job", "p1", "p2", "p3")
				s.runOnSeat("p1", corev1.PodSucceeded)
				s.runOnSeat("p2", corev1.PodSucceeded)
				s.runOnSeat("p3", c.lastEnds)
				s.enlist(c.owner, "p4")
				s.wantUngating(c.want)
			})
		})
	}
}
