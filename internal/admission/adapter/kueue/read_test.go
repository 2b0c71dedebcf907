package kueue

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/usher/usher/internal/admission/adapter/kueue/plan"
	"github.com/usher/usher/internal/admission/core/cluster"
)

const training = `{"metadata": {"namespace": "team", "name": "w"}, "spec": {"queueName": "team", "priority": 7, "podSets": [
	{"name": "launcher", "count": 1, "template": {"metadata": {"annotations": {"usher/lifetime": "2h", "usher/type": "sweep"}},
		"spec": {"restartPolicy": "Never", "containers": [{"resources": {"requests": {"cpu": "500m"}, "limits": {"cpu": "2"}}}]}}},
	{"name": "workers", "count": 8, "minCount": 2, "template": {"spec": {"restartPolicy": "Never",
		"initContainers": [{"resources": {"requests": {"memory": "3G"}}}], "containers": [{"resources": {"limits": {"gpu": "1", "memory": "1G"}}}]}}}]},
	"status": {"reclaimablePods": [{"name": "workers", "count": 2}], "conditions": [{"type": "QuotaReserved", "status": "True"}],
		"admission": {"clusterQueue": "team", "podSetAssignments": [
			{"name": "workers", "count": 8, "flavors": {"gpu": "default"}, "resourceUsage": {"gpu": "8"}}]}}}`

func TestAWorkloadIsCountedAsKueueCountsIt(t *testing.T) {
	w := readWorkload(decode[workloadObject](t, training))
	for what, pair := range map[string][2]map[string]float64{
		"the launcher":       {w.podSets[0].most, {"cpu": 500, "pods": 1}},
		"the fewest workers": {w.podSets[1].least, {"gpu": 2, "memory": 6e9, "pods": 2}},
		"the workers left":   {w.podSets[1].most, {"gpu": 6, "memory": 18e9, "pods": 6}},
	} {
		if !maps.Equal(pair[0], pair[1]) {
			t.Errorf("%s: %v, want %v", what, pair[0], pair[1])
		}
	}
	if got := w.uses[plan.Key{Flavor: "default", Resource: "gpu"}]; got != 6 || w.endless {
		t.Errorf("it holds %v GPUs, and is endless: %v", got, w.endless)
	}

	r := newRig(t, "")
	r.look()
	o := r.follower.requestOf(w, r.setup.queues["team"]).order
	if len(o.Demand) != 1 || o.Demand["gpu"] != 6*cluster.Unit || o.DeclaredLifetime != 2*cluster.Hour || *o.PriorityTier != 7 ||
		o.Customer != "team" || o.JobName != "sweep" || o.Type != "" {
		t.Errorf("its request is %+v", o)
	}
}

func TestWhichFlavorsAPodMayUse(t *testing.T) {
	const spot = "{nodeLabels: {kind: spot}, nodeTaints: [{key: spot, effect: NoSchedule}]"
	required := func(terms string) string {
		return "tolerations: [{operator: Exists}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
	}
	const notSpot = "{matchExpressions: [{key: kind, operator: NotIn, values: [spot]}]}"
	for _, c := range []struct {
		flavor, pod string
		want        bool
	}{
		{spot + "}", "", false},
		{spot + ", tolerations: [{key: spot, operator: Exists}]}", "nodeSelector: {zone: a}", true},
		{spot + "}", "tolerations: [{operator: Exists}], nodeSelector: {kind: reserved}", false},
		{spot + "}", required(notSpot), false},
		{spot + "}", required(notSpot + ", {matchExpressions: [{key: zone, operator: In, values: [a]}]}"), true},
	} {
		if mayUse(decode[corev1.Pod](t, "spec: {"+c.pod+"}"), decode[flavor](t, "spec: "+c.flavor)) != c.want {
			t.Errorf("%+v is answered wrongly", c)
		}
	}
}

func TestWhichJobsTheWebhookGates(t *testing.T) {
	const queued = `"labels": {"` + queueLabel + `": "q"}`
	d := newRig(t, "").Decider
	for _, c := range []struct {
		on                               *features
		group, namespace, metadata, want string
	}{
		{&both, "batch", "team", queued, Controller},
		{&both, "ray.io", "team", queued + `, "annotations": {"` + gateAnnotation + `": "example.com/a"}`, "example.com/a," + Controller},
		{&both, "batch", "team", queued + `, "annotations": {"` + gateAnnotation + `": "` + Controller + `"}`, ""},
		{&both, "batch", "team", `"name": "unqueued"`, ""},
		{&both, "batch", "team", `"labels": {"` + queueLabel + `": "q", "` + prebuiltLabel + `": "w"}`, ""},
		{&both, "batch", "team", `"labels": 3`, ""},
		{&both, "batch", "kube-system", queued, ""},
		{&both, "batch", "usher-system", queued, ""},
		{&both, "apps", "team", queued, ""},
		{&boostAlone, "batch", "team", queued, ""},
		{nil, "batch", "team", queued, ""},
	} {
		d.features.Store(c.on)
		reply := d.Review(t.Context(), admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
			Operation: admissionv1.Create, Namespace: c.namespace, Resource: metav1.GroupVersionResource{Group: c.group},
			Object: runtime.RawExtension{Raw: fmt.Appendf(nil, `{"metadata": {%s}}`, c.metadata)},
		}})
		got := ""
		for _, step := range reply.Patches {
			got = step.Value.(map[string]string)[gateAnnotation]
		}
		if got != c.want || !reply.Allowed {
			t.Errorf("%+v gets the gates %q", c, got)
		}
	}
}

// Tenants may write Workloads themselves.
func FuzzAWorkloadDoesNotStopACycle(f *testing.F) {
	f.Add(training)
	f.Add(`{"metadata": {"namespace": "team"}, "spec": {"queueName": "team", "maximumExecutionTimeSeconds": -1}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var o workloadObject
		if json.Unmarshal([]byte(text), &o) != nil {
			return
		}
		r := newRig(t, "")
		r.set("waits", 4, minute, gated, "")
		_ = r.caches.workloads.Add(readWorkload(&o))
		r.cycle(both)
	})
}
