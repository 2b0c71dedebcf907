package kueue

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

// Review adds usher's admission gate to a new job of Kueue's, since none can be added later. It never denies one.
//
// It adds none while the feature is off: Kueue would ignore it, and then stumble over it once the feature was on.
func (d *Decider) Review(_ context.Context, request admission.Request) admission.Response {
	var job metav1.PartialObjectMetadata
	on := d.features.Load()
	if on == nil || !on.gate || !d.covers(request) || json.Unmarshal(request.Object.Raw, &job) != nil {
		return admission.Allowed("")
	}
	gates := gatesOf(job.Annotations)
	if job.Labels[queueLabel] == "" || job.Labels[prebuiltLabel] != "" || slices.Contains(gates, Controller) {
		return admission.Allowed("")
	}
	annotations := map[string]string{}
	maps.Copy(annotations, job.Annotations)
	annotations[gateAnnotation] = strings.Join(append(gates, Controller), ",")
	return admission.Patched("", jsonpatch.NewOperation("add", "/metadata/annotations", annotations))
}

// covers holds even if someone widens the configuration. Pods and the kinds of apps share a Workload, or make one after
// another from the same annotations, so no one write would take the gate off.
func (d *Decider) covers(request admission.Request) bool {
	group := request.Resource.Group
	return request.Operation == admissionv1.Create && request.SubResource == "" && group != "" && group != "apps" &&
		request.Namespace != d.Namespace && !names.IsSystemNamespace(request.Namespace)
}
