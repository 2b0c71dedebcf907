package kube

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// The fixtures are never changed. What a new release makes of these pods must be what an old one stored, or
// an upgrade would send waiting pods to the back of the queue, lift refusals, and lose track of groups and pins.
func TestPodsKeepTheirFormInTheLedgerAndTheirPins(t *testing.T) {
	var pods []corev1.Pod
	must(0, yaml.UnmarshalStrict(must(os.ReadFile("testdata/pods-v1.yaml")), &pods))
	withStage(t, func(s *stage) {
		for i := range pods {
			s.put(&pods[i])
		}
		_, changes, _ := s.ctl.gather()
		var lines []string
		for _, pending := range changes.Pending {
			for _, o := range append(pending.OtherSets, pending) {
				lines = append(lines, fmt.Sprintf("%s customer=%s type=%s count=%d demand=%v selector=%q\n", o.ID, o.Customer, o.Type, o.Count, o.Demand, o.Selector))
			}
		}
		for _, uid := range slices.Sorted(maps.Keys(s.ctl.members)) {
			if m := s.ctl.members[uid]; m.pinnedTo != "" {
				lines = append(lines, m.id()+" is pinned to "+m.pinnedTo+"\n")
			}
		}
		if got, want := strings.Join(lines, ""), string(must(os.ReadFile("testdata/stored-v1.txt"))); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
}
