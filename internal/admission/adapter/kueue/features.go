package kueue

import (
	"context"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	probeEvery      = 30 * time.Second
	probeAgainAfter = 2 * time.Second // a failure
)

// features are those of Kueue's alpha features that usher uses, and whether each is on.
type features struct{ boost, gate bool }

// probeWorkload is valid but for two annotations, which Kueue's webhook checks only where their features are on.
const probeWorkload = `{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload",
"metadata": {"generateName": "usher-probe-", "annotations": {"` + boostAnnotation + `": "?", "` + gateAnnotation + `": "?"}},
"spec": {"podSets": [{"name": "main", "count": 1, "template": {"spec": {"containers": [{"name": "main"}]}}}]}}`

// probe asks Kueue itself which features are on, by a dry run. Its configuration would not tell: the feature gates may
// also be flags, and their defaults change from release to release.
func (d *Decider) probe(ctx context.Context) (features, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var probe unstructured.Unstructured
	if err := probe.UnmarshalJSON([]byte(probeWorkload)); err != nil {
		return features{}, err
	}
	_, err := d.api.Resource(workloads.gvr()).Namespace(d.Namespace).
		Create(ctx, &probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	var refusal *apierrors.StatusError
	if errors.As(err, &refusal) {
		said := refusal.ErrStatus.Message
		if found := (features{strings.Contains(said, boostAnnotation), strings.Contains(said, gateAnnotation)}); found != (features{}) {
			return found, nil
		}
	}
	return features{}, err
}

// keepProbing runs on every replica, since each serves the webhook. While Kueue does not answer, what it last said holds.
func (d *Decider) keepProbing(ctx context.Context) {
	for reported := ""; ; {
		pause := probeEvery
		found, err := d.probe(ctx)
		if was := d.features.Load(); err == nil && (was == nil || *was != found) {
			d.features.Store(&found)
			d.caches.wake()
			d.report(found)
		}
		if err != nil {
			pause = probeAgainAfter
			if ctx.Err() == nil && err.Error() != reported {
				d.log.Warn("cannot tell which of Kueue's features are on; trying again", "error", err)
			}
			reported = err.Error()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (d *Decider) report(found features) {
	if missing := found.missing(); missing != "" {
		d.log.Warn(missing, "PriorityBoost", found.boost, "AdmissionGatedBy", found.gate)
	} else {
		d.log.Info("Kueue has both features on that usher uses", "PriorityBoost", true, "AdmissionGatedBy", true)
	}
}

// missing says what usher cannot do, and how to let it. It is "" where there is nothing.
func (f features) missing() string {
	const withCheck = "Room is kept for large workloads only in ClusterQueues that list usher's AdmissionCheck, and none for brief ones. "
	switch {
	case !f.boost && !f.gate:
		return "usher cannot order Kueue's queues. " + withCheck + "Turn on Kueue's feature gates AdmissionGatedBy and PriorityBoost."
	case !f.gate:
		return "usher orders only cohorts that do not preempt by priority. " + withCheck + "Turn on Kueue's feature gate AdmissionGatedBy."
	case !f.boost:
		return "usher does not order workloads that lack its gate, such as those that were preempted. Turn on Kueue's feature gate PriorityBoost."
	}
	return ""
}
