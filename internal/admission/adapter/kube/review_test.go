package kube

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/core/cluster"
)

func (s *stage) fill(change func(*corev1.Pod)) {
	for _, node := range stageNodes {
		s.add("on-"+node, "cpu=6", func(p *corev1.Pod) { on(node)(p); change(p) })
	}
}

func ofDeployment(revision string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Labels["pod-template-hash"] = revision
		p.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web-" + revision, Controller: new(true)}}
	}
}

func TestOnlyAsManyAreLetThroughAsCouldPreempt(t *testing.T) {
	withStage(t, func(s *stage) {
		s.fill(func(p *corev1.Pod) {
			if p.Name == "on-b" {
				p.Spec.Priority = new(int32(-1))
			}
		})
		s.add("never", "cpu=3", func(p *corev1.Pod) { p.Spec.PreemptionPolicy = new(corev1.PreemptNever) })
		for i := range 4 {
			s.add(fmt.Sprint("p", i), "cpu=3", asItIs)
		}
		s.wantUngating("p0 p1")
		s.add("p4", "cpu=3", asItIs)
		s.wantUngating("p0 p1")
	})
}

func TestAnAutoscalerThatAddsNoNodeGetsNoMorePods(t *testing.T) {
	withStage(t, func(s *stage) {
		s.fill(asItIs)
		s.add("first", "cpu=3", asItIs)
		s.wantUngating("")
		s.ctl.inbox.post(update{scaling: &scaling{present: true, canGrow: true}})
		s.wantUngating("first")
		s.ctl.members["first"].passedAt = time.Now().Add(-2 * provisionTime)
		s.add("alike", "cpu=3", asItIs)
		s.add("other", "cpu=2", asItIs)
		s.wantUngating("first other")
	})
	const group = "\n- {name: pool, health: {cloudProviderTarget: %d, maxSize: 5}}"
	for status, want := range map[string]bool{
		"nodeGroups:" + fmt.Sprintf(group, 5): false, "nodeGroups:" + fmt.Sprintf(group+group, 5, 4): true, "Cluster-wide:\n  Health: Healthy (ready=1": true,
	} {
		if canGrow(status) != want {
			t.Errorf("growing should be %v for %s", want, status)
		}
	}
}

func TestADeploymentJumpsTheQueueOnlyWithAsManyPodsAsItReplaces(t *testing.T) {
	withStage(t, func(s *stage) {
		s.fill(func(p *corev1.Pod) {
			if p.Name == "on-a" {
				ofDeployment("old")(p)
			}
		})
		s.add("batch", "cpu=6", asItIs)
		s.add("scaled-up", "cpu=6", ofDeployment("old"))
		s.wantUngating("")
		s.remove("scaled-up")
		s.remove("on-a")
		s.wantUngating("")
		s.add("new1", "cpu=6", ofDeployment("new"))
		s.add("new2", "cpu=6", ofDeployment("new"))
		s.wantUngating("new1")

		s.ctl.members["on-a-vacancy"].awaitedUntil = time.Now()
		s.remove("new1")
		s.ctl.touch(s.ctl.members["on-a-vacancy"].claim)
		s.wantUngating("batch")
	})
}

func TestAJobDoesNotWaitForServicesToEnd(t *testing.T) {
	for age, want := range map[time.Duration]string{0: "", 2 * serviceWait: "job"} {
		withStage(t, func(s *stage) {
			s.add("service", "cpu=6", func(p *corev1.Pod) { on("a")(p); ofDeployment("one")(p) })
			j := kubetest.Job("a", "job", 3, "cpu=6")
			j.UID, j.CreationTimestamp = "job", metav1.NewTime(time.Now().Add(-age))
			j.Labels[names.JobState], j.Spec.Suspend = names.JobWaiting, new(true)
			s.ctl.inbox.post(update{job: s.reader.readJob(j)})
			s.wantUngating(want)
		})
	}
}

func TestAJobDoesNotWaitForABarePodThatMayNeverEnd(t *testing.T) {
	for _, c := range []struct {
		ranFor         time.Duration
		declared, want string
	}{{time.Minute, "", ""}, {time.Hour, "2h", ""}, {time.Hour, "", "job"}} {
		withStage(t, func(s *stage) {
			s.add("bare", "cpu=6", func(p *corev1.Pod) {
				on("a")(p)
				p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, LastTransitionTime: metav1.NewTime(time.Now().Add(-c.ranFor))}}
				if c.declared != "" {
					p.Annotations[names.Lifetime] = c.declared
				}
			})
			j := kubetest.Job("a", "job", 3, "cpu=6")
			j.UID, j.CreationTimestamp = "job", metav1.NewTime(time.Now().Add(-2*serviceWait))
			j.Labels[names.JobState], j.Spec.Suspend = names.JobWaiting, new(true)
			s.ctl.inbox.post(update{job: s.reader.readJob(j)})
			s.wantUngating(c.want)
		})
	}
}

func TestAJobDoesNotWaitForQuotaThatAServiceHolds(t *testing.T) {
	for age, want := range map[time.Duration]string{0: "", 2 * serviceWait: "job"} {
		withStage(t, func(s *stage) {
			s.add("service", "cpu=2", func(p *corev1.Pod) { on("a")(p); ofDeployment("one")(p) })
			held := quota{hard: quotaAmounts{"cpu": 6}, used: quotaAmounts{"cpu": 2}}
			s.ctl.inbox.post(update{fact: newFact(&metav1.ObjectMeta{Namespace: "a", Name: "cores"}, held)})
			s.settle()
			j := kubetest.Job("a", "job", 3, "cpu=2")
			j.UID, j.CreationTimestamp = "job", metav1.NewTime(time.Now().Add(-age))
			j.Labels[names.JobState], j.Spec.Suspend = names.JobWaiting, new(true)
			s.ctl.inbox.post(update{job: s.reader.readJob(j)})
			s.wantUngating("")
			s.ctl.members["job"].run.crowdedOutSince = time.Now().Add(-2 * quotaLag)
			s.ctl.reviewer.stirred = true
			s.wantUngating(want)
		})
	}
}

func TestAGangThatHasRunForLongIsNotTakenBack(t *testing.T) {
	for age, want := range map[time.Duration]bool{time.Minute: false, 90 * time.Minute: true, 24 * time.Hour: false} {
		withStage(t, func(s *stage) {
			s.putJob(3, 3, batchv1.JobStatus{})
			j := *s.ctl.inbox.empty()[0].job
			j.canAdmitWhole = true
			s.ctl.inbox.post(update{job: &j})
			s.enlist("job", "p1", "p2", "p3")
			s.pods["p1"].Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, LastTransitionTime: metav1.NewTime(time.Now().Add(-age))}}
			s.runOnSeat("p1", corev1.PodRunning)
			s.settle()
			if w := s.ctl.members["p1"].takeBack; (w != nil) != want || want && (w.evict || w.jobState != names.JobWaiting) {
				t.Errorf("after %v, with a timeout of an hour, it is to write %+v", age, w)
			}
		})
	}
}

func TestAClaimThatPodsShareCountsOnce(t *testing.T) {
	withStage(t, func(s *stage) {
		const resource = "gpu.example.com" + devicesSuffix
		s.ctl.classes.resources.onNodes[resource] = true
		claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "shared"}}
		claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "any", Count: 2}}}
		for _, name := range []string{"one", "two"} {
			s.add(name, "cpu=1", func(p *corev1.Pod) {
				p.Spec.ResourceClaims = []corev1.PodResourceClaim{{ResourceClaimName: &claim.Name}}
			})
		}
		s.ctl.inbox.post(update{fact: readDeviceClaim(claim)})
		s.ctl.inbox.post(update{fact: readDeviceClass(&resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: "any"}})})
		want := func(pod types.UID, devices float64) {
			t.Helper()
			s.settle()
			if got := s.ctl.members[pod].shape.amounts[resource].Float(); got != devices {
				t.Errorf("%s counts %v devices, want %v", pod, got, devices)
			}
		}
		want("one", 2)
		want("two", 0)
		s.remove("one")
		want("two", 2)
	})
}

func TestAClassCountsAgainstADriverOnlyIfItRequiresThat(t *testing.T) {
	for expression, want := range map[string]string{
		`device.driver == "gpu.nvidia.com"`: "gpu.nvidia.com",
		`device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'mig'`: "gpu.nvidia.com",
		`device.driver == "a.com" || device.driver == "b.com"`:                                   "",
		`!(device.driver == "a.com")`:                                                            "",
	} {
		class := &resourcev1.DeviceClass{}
		class.Spec.Selectors = []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}}
		if got := readDeviceClass(class).value.driver; got != want {
			t.Errorf("%s gives %q, want %q", expression, got, want)
		}
	}
}

func TestPreemptingIsNoWayRoundANamespacesLimit(t *testing.T) {
	withStage(t, func(s *stage) {
		s.reader.config.Site = &cluster.Site{Customers: []cluster.Customer{{Name: "a", Share: 1, Limit: cluster.Amounts{"cpu": 8 * cluster.Unit}}}}
		s.restart()
		s.fill(func(p *corev1.Pod) { p.Namespace, p.Spec.Priority = "other", new(int32(-1)) })
		for i := range 3 {
			s.add(fmt.Sprint("p", i), "cpu=4", asItIs)
		}
		s.wantUngating("p0")
		s.add("p0", "cpu=4", on("a"))
		s.wantUngating("p1")
		s.add("p1", "cpu=4", on("b"))
		s.wantUngating("")
		s.remove("p0")
		s.wantUngating("p2")
	})
}
