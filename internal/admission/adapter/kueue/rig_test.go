package kueue

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/cache"

	"github.com/usher/usher/internal/admission/adapter/kube"
	orders "github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/formats/config"
)

// A rig is a controller on caches that the test fills. Its writes are only queued.
type rig struct {
	*controller
	t        testing.TB
	versions int
}

func newStore[Kept any]() store[Kept] { return store[Kept]{cache.NewStore(cache.MetaNamespaceKeyFunc)} }

// newRig has the flavor "default", and the ClusterQueue and LocalQueue "team" with 4 GPUs and those further fields.
func newRig(t testing.TB, spec string) *rig {
	prices, err := config.LoadKube("")
	if err != nil {
		t.Fatal(err)
	}
	options := kube.Options{Config: prices, Namespace: "usher-system"}
	options.Server.Service.Logger, options.Server.Service.Discipline = slog.New(slog.DiscardHandler), orders.Slowdown
	d := New(options, 0)
	d.caches = &caches{
		workloads: newStore[workload](), jobs: newStore[job](), clusterQueues: newStore[clusterQueue](), localQueues: newStore[localQueue](),
		cohorts: newStore[cohortObject](), flavors: newStore[flavor](), checks: newStore[admissionCheck](),
		workloadClasses: newStore[priorityClass](), podClasses: newStore[priorityClass](),
	}
	r := &rig{controller: newController(d), t: t}
	put(r, d.caches.flavors, "metadata: {name: default}")
	put(r, d.caches.localQueues, "{metadata: {namespace: team, name: team}, spec: {clusterQueue: team}}")
	r.setQueue("team", "resourceGroups: [{coveredResources: [gpu], flavors: [{name: default, resources: [{name: gpu, nominalQuota: 4}]}]}], "+spec)
	r.follower = newFollower(d, readSetup(d.caches))
	return r
}

func decode[T any](t testing.TB, text string) *T {
	t.Helper()
	var o T
	if err := yaml.Unmarshal([]byte("#\n"+text), &o); err != nil {
		t.Fatal(err)
	}
	return &o
}

func put[T any](r *rig, s store[T], text string) {
	r.t.Helper()
	if err := s.Add(decode[T](r.t, text)); err != nil {
		r.t.Fatal(err)
	}
	r.caches.setupVersion.Add(1)
}

func (r *rig) setQueue(name, spec string) {
	put(r, r.caches.clusterQueues, fmt.Sprintf(`{metadata: {name: %s}, spec: {%s}, status: {conditions: [{type: Active, status: "True"}]}}`, name, spec))
}

const gated = gateAnnotation + ": " + Controller

var began = time.Now().Format(time.RFC3339)

// set stores the Workload of a Job with one pod. The annotations and the status are YAML, without braces.
func (r *rig) set(name string, gpus, seconds int, annotations, status string) {
	r.versions++
	_ = r.caches.workloads.Add(readWorkload(decode[workloadObject](r.t, fmt.Sprintf(`
metadata: {namespace: team, name: %[1]s, uid: %[1]s, creationTimestamp: %[7]q, resourceVersion: "%[2]d", annotations: {%[3]s},
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: %[1]s, controller: true}]}
spec:
  queueName: team
  maximumExecutionTimeSeconds: %[4]d
  podSets: [{name: main, count: 1, template: {spec: {restartPolicy: Never, containers: [{resources: {limits: {gpu: %[5]d}}}]}}}]
status: {%[6]s}`, name, r.versions, annotations, seconds, gpus, status, began))))
}

// holding is the status of one that has so many GPUs.
func holding(gpus int) string {
	return fmt.Sprintf(`conditions: [{type: QuotaReserved, status: "True", lastTransitionTime: %q}],
  admission: {clusterQueue: team, podSetAssignments: [{name: main, count: 1, flavors: {gpu: default}, resourceUsage: {gpu: %d}}]}`,
		time.Now().Format(time.RFC3339), gpus)
}

func (r *rig) get(name string) *tracked { return r.tracked[types.UID(name)] }

// cycle returns the writes of one, in alphabetical order.
func (r *rig) cycle(on features) (writes []string) {
	r.look()
	r.act(on)
	for len(r.writer.queue) > 0 {
		w := <-r.writer.queue
		said := []string{w.resource.Resource, w.name}
		for _, key := range []string{gateAnnotation, boostAnnotation, WaitingFor} {
			if value, has := w.metadata.Annotations[key]; has && value != nil {
				said = append(said, key[strings.Index(key, "/")+1:]+"="+*value)
			} else if has && key != WaitingFor {
				said = append(said, "no "+key[strings.Index(key, "/")+1:])
			}
		}
		for _, step := range w.steps {
			if strings.HasSuffix(step.Path, "/state") || strings.HasSuffix(step.Path, "Seconds") {
				said = append(said, fmt.Sprint(step.Value))
			}
		}
		writes = append(writes, strings.Join(said, " "))
	}
	slices.Sort(writes)
	return writes
}

func (r *rig) expect(on features, want ...string) {
	r.t.Helper()
	if got := r.cycle(on); !slices.Equal(got, want) {
		r.t.Fatalf("the writes are %q, want %q", got, want)
	}
}
