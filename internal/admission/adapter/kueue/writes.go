package kueue

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

const writeTimeout = 30 * time.Second

// A write is one patch. This file has all that usher ever changes in a cluster that runs Kueue.
type write struct {
	resource        schema.GroupVersionResource
	namespace, name string
	ofStatus        bool
	// It is a JSON patch if there are steps, and otherwise merges the metadata.
	steps    []jsonpatch.Operation
	metadata metadataPatch
	// then, if set, follows once this one has succeeded, or has found its object gone.
	then *write
}

// A metadataPatch fails on another object of the same name, and with a version on one that has changed.
type metadataPatch struct {
	UID             types.UID          `json:"uid"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Annotations     map[string]*string `json:"annotations"` // nil removes one
}

func (w *write) String() string {
	return w.resource.Resource + " " + strings.TrimPrefix(w.namespace+"/"+w.name, "/")
}

func (w *write) send(ctx context.Context, api dynamic.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	how := types.MergePatchType
	body, err := json.Marshal(map[string]metadataPatch{"metadata": w.metadata})
	if w.steps != nil {
		how = types.JSONPatchType
		body, err = json.Marshal(w.steps)
	}
	if err != nil {
		return err
	}
	var part []string
	if w.ofStatus {
		part = []string{"status"}
	}
	_, err = api.Resource(w.resource).Namespace(w.namespace).Patch(ctx, w.name, how, body, metav1.PatchOptions{FieldManager: "usher"}, part...)
	if w.then != nil && (err == nil || apierrors.IsNotFound(err)) {
		return w.then.send(ctx, api)
	}
	return err
}

func orNone(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}

// ungate takes usher's gate off the job, from which Kueue copies it. Were it taken off the Workload alone,
// Kueue would try to put it back, which its own webhook forbids, and would never start the job.
// With thoroughly it then takes it off the Workload too, in case the job has gone, or Kueue no longer copies.
func ungate(w *workload, thoroughly bool) *write {
	own := ungateObject(workloads.gvr(), &w.ObjectMeta, w.gates)
	if w.owner == nil {
		return own
	}
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(w.owner.APIVersion, w.owner.Kind))
	owners := ungateObject(resource, &metav1.ObjectMeta{Namespace: w.Namespace, Name: w.owner.Name, UID: w.owner.UID}, w.gates)
	if thoroughly {
		owners.then = own
	}
	return owners
}

// ungateObject cannot bring back a gate that another controller has just removed, since Kueue refuses that.
func ungateObject(resource schema.GroupVersionResource, o *metav1.ObjectMeta, gates []string) *write {
	others := slices.DeleteFunc(slices.Clone(gates), func(gate string) bool { return gate == Controller })
	return &write{resource: resource, namespace: o.Namespace, name: o.Name, metadata: metadataPatch{
		UID: o.UID, Annotations: map[string]*string{gateAnnotation: orNone(strings.Join(others, ","))},
	}}
}

// annotate gives a Workload those notes, if it is still as usher saw it. So no boost lands on one that has been admitted.
func annotate(w *workload, n notes) *write {
	annotations := map[string]*string{
		OwnBoost: orNone(n.boost), ExpectedStart: orNone(n.expectedStart), LatestStart: orNone(n.latestStart), WaitingFor: orNone(n.waitingFor),
	}
	if n.boost != "" || w.ownBoost != 0 {
		annotations[boostAnnotation] = orNone(n.boost)
	}
	return &write{resource: workloads.gvr(), namespace: w.Namespace, name: w.Name, metadata: metadataPatch{w.UID, w.ResourceVersion, annotations}}
}

func boostText(boost int64) string {
	if boost == 0 {
		return ""
	}
	return strconv.FormatInt(boost, 10)
}

// asSeen makes a JSON patch fail with a conflict if the object has changed.
func asSeen(o *metav1.ObjectMeta) jsonpatch.Operation {
	return jsonpatch.NewOperation("replace", "/metadata/resourceVersion", o.ResourceVersion)
}

// setChecks puts the checks at those places into a state.
func setChecks(w *workload, places []int, state, message string) *write {
	return checksWrite(w, places, state, message, 0, asSeen(&w.ObjectMeta))
}

// backOff has a workload that Kueue has just evicted stay out of its queue for a while. It does not fail
// on Kueue's own writes of that moment, but does once the workload holds quota anew.
func backOff(w *workload, places []int, message string, delay time.Duration) *write {
	at := fmt.Sprintf("/status/conditions/%d/", w.evictedAt)
	return checksWrite(w, places, checkRetry, message, delay,
		jsonpatch.NewOperation("test", at+"type", "Evicted"), jsonpatch.NewOperation("test", at+"status", "True"))
}

func checksWrite(w *workload, places []int, state, message string, delay time.Duration, steps ...jsonpatch.Operation) *write {
	for _, i := range places {
		at := fmt.Sprintf("/status/admissionChecks/%d/", i)
		steps = append(steps, jsonpatch.NewOperation("test", at+"name", w.checks[i].Name),
			jsonpatch.NewOperation("add", at+"state", state), jsonpatch.NewOperation("add", at+"message", message),
			jsonpatch.NewOperation("add", at+"requeueAfterSeconds", int(delay.Seconds())),
			jsonpatch.NewOperation("add", at+"lastTransitionTime", metav1.Now()))
	}
	return &write{resource: workloads.gvr(), namespace: w.Namespace, name: w.Name, ofStatus: true, steps: steps}
}

// activate tells Kueue that an AdmissionCheck has a controller. Until then a ClusterQueue that lists it admits nothing.
// It returns nil if the check says so already.
func activate(check *admissionCheck, message string) *write {
	status := conditions{slices.Clone(check.Status.Conditions)}
	if !meta.SetStatusCondition(&status.Conditions, metav1.Condition{Type: "Active", Status: metav1.ConditionTrue, Reason: "Active", Message: message}) {
		return nil
	}
	steps := []jsonpatch.Operation{asSeen(&check.ObjectMeta), jsonpatch.NewOperation("add", "/status", status)}
	return &write{resource: admissionChecks.gvr(), name: check.Name, ofStatus: true, steps: steps}
}

// detach takes the named checks off a ClusterQueue. It returns nil if that lists none of them.
func detach(q *clusterQueue, named map[string]bool) *write {
	const at = "/spec/admissionChecksStrategy"
	listed := q.Spec.AdmissionChecksStrategy.AdmissionChecks
	others := slices.DeleteFunc(slices.Clone(listed), func(rule checkRule) bool { return named[rule.Name] })
	step := jsonpatch.NewOperation("replace", at+"/admissionChecks", others)
	switch len(others) {
	case len(listed):
		return nil
	case 0:
		step = jsonpatch.NewOperation("remove", at, nil)
	}
	return &write{resource: clusterQueues.gvr(), name: q.Name, steps: []jsonpatch.Operation{asSeen(&q.ObjectMeta), step}}
}
