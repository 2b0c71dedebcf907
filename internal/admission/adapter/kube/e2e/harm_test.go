package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/live/view"
)

// Each test here is a way in which a gate can leave a cluster worse off than it is without one.

// rollOut changes a workload's image, and waits until so many pods run with the new one.
func (tr *trial) rollOut(kind, name string, replicas int) {
	tr.t.Helper()
	const patch = `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"new"}]}}}}`
	path := fmt.Sprintf("/apis/apps/v1/namespaces/%s/%s/%s", tr.namespace, kind, name)
	must(tr.Client().RESTClient().Patch(types.StrategicMergePatchType).AbsPath(path).Body([]byte(patch)).DoRaw(tr.ctx))
	kubetest.Eventually(tr.t, "the rollout is done", func() bool {
		return len(slices.DeleteFunc(tr.running(name), func(p corev1.Pod) bool { return p.Spec.Containers[0].Image != "new" })) == replicas
	})
}

func TestARollingUpdateKeepsItsGPUs(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=64 "+gpu+"=4")
		tr.begin()
		tr.deployment("serving", 4, gpu+"=1", class("high"))
		tr.awaitRunning("serving", 4)
		var batch *corev1.Pod
		for i := range 4 {
			batch = tr.submit(fmt.Sprint("batch", i), gpu+"=1", class("low"))
		}
		tr.awaitQueued(batch)
		tr.rollOut("deployments", "serving", 4)
	})
}

// Without usher the pod that waits would take the room, so there is no control to keep up with.
func TestAReplacementGoesBeforeOthersOfItsPriority(t *testing.T) {
	tr := newTrial(t, true)
	tr.node("a", "cpu=64 "+gpu+"=2")
	tr.begin()
	tr.statefulSet("store", 2, appsv1.OrderedReadyPodManagement, gpu+"=1")
	tr.awaitRunning("store", 2)
	batch := tr.submit("batch", gpu+"=1")
	tr.awaitQueued(batch)
	tr.rollOut("statefulsets", "store", 2)
	if !tr.isGated(batch) {
		t.Error("the batch pod was let through")
	}
}

// awaitEndOfBackoff lets the control's pods leave kube-scheduler's back-off, which would otherwise decide their order.
// It is a second after one attempt, and two after a second.
func (tr *trial) awaitEndOfBackoff() {
	if !tr.withUsher {
		time.Sleep(2 * time.Second)
	}
}

func TestAHighPriorityPreemptsAndAPoliteOneGoesFirst(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=4")
		tr.begin()
		tr.awaitBound(tr.submit("victim", "cpu=4"))
		urgent := tr.submit("urgent", "cpu=4", class("high"))
		tr.awaitBound(urgent)
		tr.awaitTold(urgent, "LetThrough", "could preempt")

		early, polite := tr.submit("early", "cpu=4"), tr.submit("polite", "cpu=4", class("polite"))
		tr.awaitQueued(early)
		tr.awaitQueued(polite)
		tr.awaitEndOfBackoff()
		tr.remove(urgent)
		tr.awaitBound(polite)
	})
}

func TestAnAutoscalerSeesThePodsThatItCouldAddANodeFor(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=4")
		tr.begin()
		huge := tr.submit("huge", "cpu=16")
		tr.awaitUnschedulable(huge)
		tr.awaitTold(huge, "LetThrough", "too large")

		if tr.withUsher {
			tr.usher.stop()
		}
		tr.apply(`
apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-autoscaler-status, namespace: kube-system}
data: {status: "nodeGroups: [{name: pool, health: {cloudProviderTarget: 1, minSize: 1, maxSize: 5}}]"}`)
		tr.begin("--pin")
		if first := tr.AwaitBound(tr.t, tr.submit("first", "cpu=4", owned)); first.Spec.Affinity != nil {
			tr.t.Errorf("its node cannot be scaled down, since it has %v", first.Spec.Affinity)
		}
		tr.awaitUnschedulable(tr.submit("second", "cpu=4"))
	})
}

func TestTenantsDoNotSetTheirOwnPrices(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=4")
		blocker := tr.pod("blocker", "cpu=4", on("a"))
		tr.begin()
		honest := tr.submit("honest", "cpu=4")
		tr.awaitQueued(honest)
		cheat := tr.submit("cheat", "cpu=4", annotated(names.Price, "1000"))
		tr.awaitTold(cheat, "AnnotationIgnored", "allow_price_annotation")
		tr.awaitQueued(cheat)
		tr.awaitEndOfBackoff()
		tr.remove(blocker)
		tr.awaitBound(honest)
	})
}

// wantAdmitted checks that pods are bound, and by usher's own reckoning rather than by being let through.
func (tr *trial) wantAdmitted(pods ...*corev1.Pod) {
	tr.t.Helper()
	tr.awaitBound(pods...)
	for i := 0; i < len(pods) && tr.withUsher; i++ {
		if r := tr.usher.requests()[pods[i].Name]; len(r) == 0 || !strings.HasPrefix(r[len(r)-1].Reasons[0], "admitted to") {
			tr.t.Errorf("the ledger has %s as %+v", pods[i].Name, r)
		}
	}
}

func TestPodsMayFillANodeToTheByte(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=8 memory=263192572Ki")
		tr.begin()
		whole := tr.submit("whole", "memory=263192572Ki")
		tr.wantAdmitted(whole)
		tr.remove(whole)
		tr.wantAdmitted(tr.submit("one", "memory=87730857Ki"), tr.submit("two", "memory=87730857Ki"), tr.submit("three", "memory=87730858Ki"))
	})
}

func TestAnotherSchedulerSeesAPodWithAResourceOfItsOwn(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=8 "+gpu+"=10")
		tr.begin()
		p := tr.submit("sliced", gpu+"=1 nvidia.com/gpumem=3000", neverBound)
		tr.awaitUngated(p)
		tr.awaitTold(p, "LetThrough", "no node has nvidia.com/gpumem")
	})
}

func TestARefusedPodStartsOnceThereIsRoom(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=4")
		blocker := tr.pod("blocker", "cpu=4", on("a"))
		tr.begin("--patience", "1s")
		tr.deployment("web", 1, "cpu=4")
		kubetest.Eventually(tr.t, "it has a pod", func() bool { return len(tr.pods("web")) == 1 })
		tr.awaitTold(&tr.pods("web")[0], "Refused", "patience ended")
		tr.remove(blocker)
		tr.awaitRunning("web", 1)
	})
}

func TestAPodThatLacksATolerationIsToldSo(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=8", func(n *corev1.Node) {
			n.Labels["pool"], n.Spec.Taints = "gpu", []corev1.Taint{{Key: gpu, Effect: corev1.TaintEffectNoSchedule}}
		})
		tr.begin()
		p := tr.submit("p", "cpu=1", func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"pool": "gpu"} })
		tr.awaitUnschedulable(p)
		tr.awaitTold(p, "LetThrough", "does not tolerate the taint "+gpu)
	})
}

func TestAFailedGPUKeepsNoOtherPodsOff(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=8 "+gpu+"=8")
		tr.pod("training", "cpu=1 "+gpu+"=8", on("a"))
		tr.patchNode("a", `{"status":{"allocatable":{"`+gpu+`":"7"}}}`, "status")
		tr.begin()
		tr.wantAdmitted(tr.submit("plain", "cpu=2"))
		tr.awaitQueued(tr.submit("more", gpu+"=1"))
	})
}

func TestAPodWaitsForTheNodeOfItsVolumeAndKeepsNoOtherIdle(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.node("a", "cpu=4")
		tr.node("b", "cpu=4")
		tr.apply(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk-NAMESPACE}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /data}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: NAMESPACE}
spec: {volumeName: disk-NAMESPACE, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`)
		blocker := tr.pod("blocker", "cpu=4", on("a"))
		tr.begin()
		local := tr.submit("local", "cpu=4", func(p *corev1.Pod) {
			p.Spec.Volumes = []corev1.Volume{{Name: "data"}}
			p.Spec.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		})
		tr.awaitQueued(local)
		tr.awaitBoundTo("b", tr.submit("other", "cpu=4"))
		tr.remove(blocker)
		tr.awaitBoundTo("a", local)
	})
}

func TestANewResourceCostsNeitherThePolicyNorItsPods(t *testing.T) {
	compare(t, func(tr *trial) {
		const mig = "nvidia.com/mig-1g.10gb"
		tr.node("a", "cpu=8 memory=8Gi")
		rule := func() string { return "" }
		if tr.withUsher {
			// A ledger whose live version keeps room, as one that auto has learned does.
			learned := policyfile.File{
				Training: policyfile.Training{Method: "auto"},
				Scenario: must(config.Parse("cluster.yaml", []byte("nodes: [{capacity: {cpu: 8, memory: 8, ephemeral-storage: 1, pods: 110}, count: 1}]"))),
				Rule: &policy.Reserve{
					Prices: []float64{1, 0, 0, 0}, StayHours: 1, MaxFreeShare: 1, Tiers: []policy.Tier{{Keep: policy.Keep{FreeShare: 0.37}}, {FromWorth: 1}},
				},
			}
			tr.begin("--policy", tr.file("policy.json", string(must(learned.Encode()))))
			tr.usher.stop()
			tr.begin()
			if status := tr.usher.call(http.MethodPut, "/v1/policy/pin", `{"version":1}`, nil); status != http.StatusOK {
				tr.t.Fatalf("pinning answers %d", status)
			}
			rule = func() string {
				var policies view.Policies
				tr.usher.call(http.MethodGet, "/v1/policy", "", &policies)
				return policies.Live.Words
			}
		}
		tr.node("b", "cpu=8 memory=8Gi "+mig+"=7")
		tr.awaitBoundTo("b", tr.submit("slice", "cpu=1 "+mig+"=1"))
		if tr.withUsher {
			tr.usher.awaitUse(mig, "a:0 b:1")
			if words := rule(); !strings.Contains(words, "37") {
				tr.t.Errorf("the policy is now: %s", words)
			}
		}
	})
}

func inKueuesQueue(p *corev1.Pod) { p.Labels["kueue.x-k8s.io/queue-name"] = "team" }

func TestWhatKueueManagesIsLeftAlone(t *testing.T) {
	compare(t, func(tr *trial) {
		tr.awaitKueue(false) // the last trial's is deleted in the background
		tr.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: topologies.kueue.x-k8s.io}
spec: {group: kueue.x-k8s.io, scope: Cluster, names: {plural: topologies, kind: Topology},
  versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}`)
		tr.awaitKueue(true)
		tr.node("a", "cpu=4")
		tr.pod("blocker", "cpu=4", on("a"))
		tr.begin()
		tr.awaitUnschedulable(tr.submit("plain", "cpu=4", inKueuesQueue))
		j := tr.describeJob("job", 1, "cpu=4")
		j.ObjectMeta = metav1.ObjectMeta{Name: j.Name, Labels: map[string]string{"kueue.x-k8s.io/queue-name": "team"}}
		if j = tr.create(j); *j.Spec.Suspend {
			tr.t.Error("the webhook suspended a Job")
		}
		kubetest.Eventually(tr.t, "the Job has a pod", func() bool { return len(tr.pods("job")) == 1 })
		tr.awaitUnschedulable(&tr.pods("job")[0])
		tr.awaitQueued(tr.submit("made-up", "cpu=4", func(p *corev1.Pod) { p.Labels["kueue.x-k8s.io/anything"] = "true" }))
		if tr.withUsher {
			tr.awaitUngated(tr.pod("own-gate", "cpu=4", inKueuesQueue))
		}
	})
}

func TestWithoutKueueItsLabelsAreNoWayRoundTheGate(t *testing.T) {
	tr := newTrial(t, true)
	tr.awaitKueue(false)
	tr.node("a", "cpu=4")
	tr.pod("blocker", "cpu=4", on("a"))
	tr.begin()
	tr.awaitQueued(tr.submit("pod", "cpu=4", inKueuesQueue))
	j := tr.describeJob("job", 1, "cpu=4", inKueuesQueue)
	j.Labels["kueue.x-k8s.io/queue-name"] = "team"
	tr.wantNoneOrHalf(tr.create(j), 0)
}

// awaitKueue waits until the API server has Kueue's API, or has not.
func (tr *trial) awaitKueue(want bool) {
	tr.t.Helper()
	kubetest.Eventually(tr.t, fmt.Sprint("Kueue is installed: ", want), func() bool {
		return (tr.Client().RESTClient().Get().AbsPath("/apis/kueue.x-k8s.io").Do(tr.ctx).Error() == nil) == want
	})
}
