package kube

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Autoscaler says whether something adds nodes for pods that kube-scheduler cannot place.
type Autoscaler string

// The values of --autoscaler.
const (
	DetectAutoscaler Autoscaler = "detect"
	AutoscalerOn     Autoscaler = "on"
	AutoscalerOff    Autoscaler = "off"
)

const (
	autoscalerStatus    = "cluster-autoscaler-status" // a ConfigMap in kube-system
	karpenterLabel      = "karpenter.sh/nodepool"
	pollAutoscalerEvery = 10 * time.Second
	// provisionTime is how long the cluster autoscaler waits for a node, by default.
	provisionTime = 15 * time.Minute
)

// A scaling is what is known of the cluster's autoscaler.
type scaling struct{ present, canGrow bool }

// scaling takes Karpenter to have no limit, since its own are in objects that usher does not read.
func (ctl *controller) scaling() scaling {
	switch {
	case ctl.Autoscaler == AutoscalerOff:
		return scaling{}
	case ctl.Autoscaler == AutoscalerOn || ctl.sawKarpenter:
		return scaling{true, true}
	default:
		return ctl.clusterAutoscaler
	}
}

// followAutoscaler posts the cluster autoscaler's state whenever it changes from last.
func (ctl *controller) followAutoscaler(ctx context.Context, last scaling) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollAutoscalerEvery):
		}
		if now, err := ctl.askAutoscaler(ctx); err == nil && now != last {
			last = now
			ctl.inbox.post(update{scaling: &now})
		}
	}
}

func (ctl *controller) askAutoscaler(ctx context.Context) (scaling, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTime)
	defer cancel()
	status, err := ctl.client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, autoscalerStatus, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return scaling{}, nil
	}
	if err != nil {
		return scaling{}, err
	}
	return scaling{present: true, canGrow: canGrow(status.Data["status"])}, nil
}

type nodeGroupStatus struct {
	Health struct {
		Target  int `json:"cloudProviderTarget"`
		MaxSize int `json:"maxSize"`
	} `json:"health"`
}

// canGrow is false only of a status that lists the node groups, and has each at its largest.
func canGrow(status string) bool {
	var parsed struct {
		NodeGroups []nodeGroupStatus `json:"nodeGroups"`
	}
	return yaml.Unmarshal([]byte(status), &parsed) != nil || len(parsed.NodeGroups) == 0 ||
		slices.ContainsFunc(parsed.NodeGroups, func(g nodeGroupStatus) bool { return g.Health.Target < g.Health.MaxSize })
}
