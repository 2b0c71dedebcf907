package ingest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/jsonlist"
	"github.com/usher/usher/internal/admission/formats/kubelist"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// podsFormat is the output of kubectl get pods -o json.
var podsFormat = format{
	name: "pods", aliases: []string{"kubectl", "kubernetes", "k8s"}, about: "kubectl get pods -o json", maps: []string{"customer", "type"},
	detect: func(in *input) bool { return kubelist.Detect(in.Head) }, read: readPods,
}

type podsReader struct {
	trace                    *builder
	calendar                 units.Calendar
	customerLabel, typeLabel string
	runs                     runs
}

func readPods(in *input, trace *builder) error {
	r := &podsReader{trace: trace, runs: newRuns(), customerLabel: in.mapping.source("customer"), typeLabel: in.mapping.source("type")}
	trace.dated = true
	if trace.cluster == nil {
		trace.resources = []string{"cpu", "memory"}
	}
	return jsonlist.Each(in.Name, in.Text, kubelist.Layout, func(pod *kubelist.Pod, line int) error {
		return trace.step(line, r.pod(pod, line))
	})
}

func (r *podsReader) pod(pod *kubelist.Pod, line int) error {
	switch {
	case pod.Kind == "Node":
		return fault.Usage("this is a Node, not a Pod", "give nodes as --cluster, and the output of kubectl get pods -A -o json as the trace")
	case pod.Kind != "" && pod.Kind != "Pod":
		r.trace.skip("not a pod")
		return nil
	case !pod.Ran() && pod.Status.Phase == "Pending":
		r.trace.skip("still pending")
		r.trace.notice("pods that are still pending have no lifetime yet, so their demand and their waits are left out")
		return nil
	case !pod.Ran():
		r.trace.skip(neverRan)
		return nil
	case pod.Finished() && pod.End() == "":
		r.trace.skip("no end time")
		return nil
	}
	e := entry{id: pod.Metadata.Name, line: line}
	if pod.Metadata.Namespace != "" && e.id != "" {
		e.id = pod.Metadata.Namespace + "/" + e.id
	}
	if err := r.times(pod, &e); err != nil {
		return about("pod "+spelling.Quote(e.id)+":", err)
	}
	asked, err := r.ask(pod)
	if err == nil {
		e.shape, err = r.trace.newShape(asked)
	}
	if err != nil {
		return about("pod "+spelling.Quote(e.id)+":", err)
	}
	r.noteGaps(pod)
	// A StatefulSet uses its pods' names again, and a watch lists a pod at each change.
	return r.runs.add(r.trace, e, pod.Metadata.CreationTimestamp)
}

// noteGaps says what the replay of a pod leaves out.
func (r *podsReader) noteGaps(pod *kubelist.Pod) {
	if len(pod.Spec.ResourceClaims) > 0 {
		r.trace.notice("devices that pods take through resourceClaims are not counted")
	}
	if pod.Spec.Affinity.NodeAffinity.Required != nil && !pod.BelongsToItsNode() {
		r.trace.notice("required node affinities are not modelled, so those pods may use any node that their nodeSelector allows")
	}
	if pod.BelongsToItsNode() {
		r.trace.notice("DaemonSet and static pods are replayed as ordinary requests, on any node; leave them out, and their room too, if they take much")
	}
	for _, label := range []string{r.customerLabel, r.typeLabel} {
		if label != "" && pod.Metadata.Labels[label] == "" {
			r.trace.notice("some pods have no label " + spelling.Quote(label) + ", and are named as without --map")
		}
	}
}

func (r *podsReader) times(pod *kubelist.Pod, e *entry) (err error) {
	if e.arrival, err = r.calendar.Instant(pod.Metadata.CreationTimestamp); err != nil {
		return about("creationTimestamp", err)
	}
	if text := pod.Metadata.Annotations["usher/lifetime"]; text != "" {
		if e.declared, err = units.Duration(strings.TrimSpace(text)); err != nil {
			return about("usher/lifetime", err)
		}
	}
	start, err := r.calendar.Instant(cmp.Or(pod.Status.StartTime, pod.Metadata.CreationTimestamp))
	if err != nil {
		return about("startTime", err)
	}
	if pod.Status.StartTime != "" {
		e.startedAfter(start - e.arrival)
	}
	if pod.End() == "" {
		r.trace.notice("pods that were still running hold their room to the end of the trace")
		e.lifetime = stillRunning
		return nil
	}
	end, err := r.calendar.Instant(pod.End())
	e.lifetime = max(end-start, 0) // the two come from different clocks
	return about("its end", err)
}

func (r *podsReader) ask(pod *kubelist.Pod) (a ask, err error) {
	meta := &pod.Metadata
	a = ask{
		typeName: strings.TrimSpace(cmp.Or(meta.Labels[r.typeLabel], meta.Annotations["usher/type"])),
		customer: cmp.Or(meta.Labels[r.customerLabel], meta.Namespace),
		selector: r.selector(pod.Spec.NodeSelector),
		count:    1,
	}
	if text := meta.Annotations["usher/price"]; text != "" {
		if a.price, err = units.Price(strings.TrimSpace(text)); err != nil {
			return a, about("usher/price", err)
		}
		a.priced = true
	}
	requests, err := pod.Requests()
	if err != nil {
		return a, err
	}
	if slices.Contains(r.trace.resources, kubelist.PodSlots) {
		requests[kubelist.PodSlots] = cluster.Unit
	}
	for _, resource := range kubelist.Names(requests) {
		if err := r.trace.want(&a, resource, requests[resource]); err != nil {
			return a, err
		}
	}
	return a, nil
}

// selector keeps the terms that the cluster can answer. These pods did run, so a label
// that no pool has is a gap in the cluster file, not a reason to refuse them.
func (r *podsReader) selector(nodeSelector map[string]string) string {
	var terms []string
	for _, label := range slices.Sorted(maps.Keys(nodeSelector)) {
		if r.trace.hasLabel(label) || r.trace.cluster == nil && label != kubelist.HostnameLabel {
			terms = append(terms, label+"="+nodeSelector[label])
		} else {
			r.trace.notice("node selectors on " + spelling.Quote(label) + " are ignored, since no pool has that label")
		}
	}
	return strings.Join(terms, ",")
}
