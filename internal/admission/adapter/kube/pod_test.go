package kube

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/notation"
)

func TestDemandCoversInitContainersSidecarsAndOverhead(t *testing.T) {
	full := kubetest.Pod("a", "p", "cpu=500m memory=1536Mi hugepages-2Mi=0 ephemeral-storage=1e30")
	needing := func(amounts string) corev1.ResourceRequirements {
		return corev1.ResourceRequirements{Requests: kubetest.Resources(amounts)}
	}
	full.Spec.InitContainers = []corev1.Container{
		{Resources: needing("cpu=2")},
		{Resources: needing("memory=512Mi"), RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
	}
	full.Spec.Overhead = kubetest.Resources("cpu=1m")
	if got, want := newPodReader(&config.Kube{}).read(full).shape.key, "map[cpu:2.001 ephemeral-storage:100000000 memory:2 pods:1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAPodsOwnRequestsTakeThePlaceOfItsContainers(t *testing.T) {
	full := kubetest.Pod("a", "p", "cpu=1 memory=1Gi nvidia.com/gpu=1")
	full.Spec.Resources = &corev1.ResourceRequirements{Requests: kubetest.Resources("cpu=4")}
	if got, want := newPodReader(&config.Kube{}).read(full).shape.key, "map[cpu:4 memory:1 nvidia.com/gpu:1 pods:1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAPodWithUnmodelledConstraintsIsNotPinnable(t *testing.T) {
	for name, spec := range map[string]corev1.PodSpec{
		"affinity":      {Affinity: &corev1.Affinity{PodAffinity: &corev1.PodAffinity{}}},
		"anti-affinity": {Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{}}},
		"scheduler":     {SchedulerName: "volcano"},
		"gang":          {SchedulingGroup: &corev1.PodSchedulingGroup{}},
		"spread":        {TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{}}},
		"claim":         {ResourceClaims: []corev1.PodResourceClaim{{}}},
		"volume":        {Volumes: []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}}},
		"sidecar port":  {InitContainers: []corev1.Container{{Ports: []corev1.ContainerPort{{HostPort: 1}}}}},
	} {
		if isModelled(&spec) {
			t.Errorf("%s passes for modelled", name)
		}
	}
	if token := (corev1.Volume{VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}}); !isModelled(&corev1.PodSpec{SchedulerName: "default-scheduler", Volumes: []corev1.Volume{token}}) {
		t.Error("a service account's token keeps a pod from being pinned")
	}
}

func TestTheFirstPriceThatMatchesInAllCounts(t *testing.T) {
	table := &config.Kube{Prices: []config.PriceRule{
		{Namespace: "a", PriorityClass: "high", PerHour: 9},
		{PriorityClass: "high", PerHour: 1, PerUnitHour: map[string]float64{"cpu": 2}},
		{Labels: map[string]string{"spot": ""}, PerHour: 7},
	}}
	for _, c := range []struct{ namespace, class, want string }{{"a", "high", "9"}, {"b", "high", "2"}, {"a", "", "none"}} {
		full, got := kubetest.Pod(c.namespace, "p", "cpu=500m"), "none"
		full.Spec.PriorityClassName = c.class
		if price := newPodReader(table).read(full).wish.pricePerHour; price != nil {
			got = fmt.Sprint(*price)
		}
		if got != c.want {
			t.Errorf("%+v pays %s", c, got)
		}
	}
}

func TestNoTenantUsesUpTheTypes(t *testing.T) {
	ration, now := newTypeRation(nil), time.Now()
	for i := range catalog.MaxTypes {
		if name := fmt.Sprint(i); (ration.grant(now, "greedy", name) == name) != (i < maxTypesInNamespace) {
			t.Fatalf("type %d is wrongly granted or withheld", i)
		}
	}
	if ration.grant(now, "other", "own") != "own" || ration.grant(now, "greedy", "0") != "0" {
		t.Error("a modest type was withheld")
	}
}

func TestANamespacesIdleTypesMakeRoomForNewOnes(t *testing.T) {
	const day = 24 * time.Hour
	ration, began := newTypeRation(nil), time.Now()
	for i := range maxTypesInNamespace {
		ration.grant(began, "team", fmt.Sprint("old", i))
	}
	if ration.grant(began.Add(7*day), "team", "old0") == "" || ration.grant(began.Add(7*day), "team", "new") != "" {
		t.Fatal("a weekly type lost its place")
	}
	for i := range maxTypesInNamespace { // old0 keeps one place
		if granted := ration.grant(began.Add(9*day), "team", fmt.Sprint("new", i)) != ""; granted != (i < maxTypesInNamespace-1) {
			t.Fatalf("new type %d is wrongly granted or withheld", i)
		}
	}
}

func FuzzAnnotations(f *testing.F) {
	f.Add("$1.50", "batch", "90m", "forever", "4")
	f.Add("NaN", "a\x00", "-1", "1e400", "0")
	f.Add("1e15", strings.Repeat("x", 300), "9999999y", "0", "10001")
	f.Fuzz(func(t *testing.T, price, typeName, lifetime, patience, size string) {
		full := kubetest.GatedPod("a", strings.Repeat("p", 253), "cpu=1")
		full.Annotations = map[string]string{names.Price: price, names.Type: typeName, names.Lifetime: lifetime, names.Patience: patience, names.GroupSize: size}
		p := newPodReader(&config.Kube{AnyOwnPrice: true}).read(full)
		b := p.wish.bid
		if b.pricePerHour != nil && !(*b.pricePerHour >= 0 && *b.pricePerHour <= notation.MaxNumber) || b.lifetime < 0 || b.lifetime > units.MaxTime ||
			b.patience != nil && *b.patience < 0 || len(b.typeName) > catalog.MaxNameBytes || len(p.id()) > catalog.MaxIDBytes {
			t.Fatalf("the service would refuse %+v", b)
		}
		if b.pricePerHour == nil && strings.TrimSpace(price) != "" && len(b.ignored) == 0 {
			t.Fatal("a price is ignored in silence")
		}
		if n, err := groupSize([]*member{{pod: p, asked: p.wish}}); err == nil && (n < 1 || n > catalog.MaxCopies) {
			t.Fatalf("a group of %d", n)
		}
	})
}
