// Package pods reads the pods that kubectl lists.
package pods

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/jsonlist"
	"github.com/usher/usher/internal/admission/formats/kubelist"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// Format is the output of kubectl get pods -o json.
var Format = reading.Format{
	Name: "pods", Aliases: []string{"kubectl", "kubernetes", "k8s"}, About: "kubectl get pods -o json", Maps: []string{"customer", "type"},
	Detect: func(in *reading.Input) bool { return kubelist.Detect(in.Head) }, Read: read,
}

type reader struct {
	trace                    *reading.Builder
	calendar                 units.Calendar
	customerLabel, typeLabel string
	runs                     reading.Runs
}

func read(in *reading.Input, trace *reading.Builder) error {
	r := &reader{trace: trace, runs: reading.NewRuns(), customerLabel: in.Mapping.Source("customer"), typeLabel: in.Mapping.Source("type")}
	trace.Dated = true
	if trace.Cluster == nil {
		trace.Resources = []string{"cpu", "memory"}
	}
	return jsonlist.Each(in.Name, in.Text, kubelist.Layout, func(pod *kubelist.Pod, line int) error {
		return trace.Step(line, r.pod(pod, line))
	})
}

func (r *reader) pod(pod *kubelist.Pod, line int) error {
	switch {
	case pod.Kind == "Node":
		return fault.Usage("this is a Node, not a Pod", "give nodes as --cluster, and the output of kubectl get pods -A -o json as the trace")
	case pod.Kind != "" && pod.Kind != "Pod":
		r.trace.Skip("not a pod")
		return nil
	case !pod.Ran() && pod.Status.Phase == "Pending":
		r.trace.Skip("still pending")
		r.trace.Notice("pods that are still pending have no lifetime yet, so their demand and their waits are left out")
		return nil
	case !pod.Ran():
		r.trace.Skip(reading.NeverRan)
		return nil
	case pod.Finished() && pod.End() == "":
		r.trace.Skip("no end time")
		return nil
	}
	e := reading.Entry{ID: pod.Metadata.Name, Line: line}
	if pod.Metadata.Namespace != "" && e.ID != "" {
		e.ID = pod.Metadata.Namespace + "/" + e.ID
	}
	if err := r.times(pod, &e); err != nil {
		return reading.About("pod "+spelling.Quote(e.ID)+":", err)
	}
	asked, err := r.ask(pod)
	if err == nil {
		e.Shape, err = r.trace.NewShape(asked)
	}
	if err != nil {
		return reading.About("pod "+spelling.Quote(e.ID)+":", err)
	}
	r.noteGaps(pod, &e)
	// A StatefulSet uses its pods' names again, and a watch lists a pod at each change.
	return r.runs.Add(r.trace, e, pod.Metadata.CreationTimestamp)
}

// noteGaps says what the replay of a pod leaves out.
func (r *reader) noteGaps(pod *kubelist.Pod, e *reading.Entry) {
	if len(pod.Spec.ResourceClaims) > 0 {
		r.trace.Unmodelled(e, "devices taken through resourceClaims")
	}
	if pod.BelongsToItsNode() {
		r.trace.Unmodelled(e, "the node of a DaemonSet or static pod, which may take any")
	} else if required := pod.Spec.Affinity.NodeAffinity.Required; required != nil {
		if _, ok := required.Conjunction(); !ok {
			r.trace.Unmodelled(e, "node affinities that no selector can express")
		}
	}
	for _, label := range []string{r.customerLabel, r.typeLabel} {
		if label != "" && pod.Metadata.Labels[label] == "" {
			r.trace.Notice("some pods have no label " + spelling.Quote(label) + ", and are named as without --map")
		}
	}
}

func (r *reader) times(pod *kubelist.Pod, e *reading.Entry) (err error) {
	if e.Arrival, err = r.calendar.Instant(pod.Metadata.CreationTimestamp); err != nil {
		return reading.About("creationTimestamp", err)
	}
	if text := pod.Metadata.Annotations["usher/lifetime"]; text != "" {
		if e.Declared, err = units.Duration(strings.TrimSpace(text)); err != nil {
			return reading.About("usher/lifetime", err)
		}
	}
	start, err := r.calendar.Instant(cmp.Or(pod.Status.StartTime, pod.Metadata.CreationTimestamp))
	if err != nil {
		return reading.About("startTime", err)
	}
	if pod.Status.StartTime != "" {
		r.trace.Started(e, start)
	}
	if pod.End() == "" {
		r.trace.Notice("pods that were still running hold their room to the end of the trace")
		e.Lifetime = reading.StillRunning
		return nil
	}
	end, err := r.calendar.Instant(pod.End())
	if err == nil && end < start-cluster.Minute { // the two come from different clocks
		return reading.Impossible("it ends before it starts", "check the clocks of its node, or remove it")
	}
	e.Lifetime = max(end-start, 0)
	return reading.About("its end", err)
}

func (r *reader) ask(pod *kubelist.Pod) (a reading.Ask, err error) {
	meta := &pod.Metadata
	a = reading.Ask{
		TypeName:     strings.TrimSpace(cmp.Or(meta.Labels[r.typeLabel], meta.Annotations["usher/type"])),
		Customer:     cmp.Or(meta.Labels[r.customerLabel], meta.Namespace),
		Selector:     r.selector(pod),
		Count:        1,
		PriorityTier: pod.Spec.Priority,
	}
	if a.PriorityTier != nil && *a.PriorityTier == 0 { // the API server gives 0 to every pod with no priority class
		a.PriorityTier = nil
	}
	if text := meta.Annotations["usher/price"]; text != "" {
		if a.Price, err = units.Price(strings.TrimSpace(text)); err != nil {
			return a, reading.About("usher/price", err)
		}
		a.Priced = true
	}
	requests, err := pod.Requests()
	if err != nil {
		return a, err
	}
	if slices.Contains(r.trace.Resources, kubelist.PodSlots) {
		requests[kubelist.PodSlots] = cluster.Unit
	}
	for _, resource := range kubelist.Names(requests) {
		if err := r.trace.Want(&a, resource, requests[resource]); err != nil {
			return a, err
		}
	}
	return a, nil
}

// selector keeps the clauses that the cluster can answer. These pods did run, so a label
// that no pool has is a gap in the cluster file, not a reason to refuse them.
func (r *reader) selector(pod *kubelist.Pod) string {
	var wanted []kubelist.Expression
	for _, label := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		wanted = append(wanted, kubelist.Expression{Key: label, Operator: "In", Values: []string{pod.Spec.NodeSelector[label]}})
	}
	if required := pod.Spec.Affinity.NodeAffinity.Required; required != nil {
		expressions, _ := required.Conjunction() // noteGaps tells of the others
		wanted = append(wanted, expressions...)
	}
	var clauses []string
	for _, e := range wanted {
		switch {
		case !r.trace.HasLabel(e.Key) && (r.trace.Cluster != nil || e.Key == kubelist.HostnameLabel):
			r.trace.Notice("node selectors on " + spelling.Quote(e.Key) + " are ignored, since no pool has that label")
		case e.Operator == "NotIn":
			clauses = append(clauses, e.Key+"!="+strings.Join(e.Values, "|"))
		default:
			clauses = append(clauses, e.Key+"="+strings.Join(e.Values, "|"))
		}
	}
	return strings.Join(clauses, ",")
}
