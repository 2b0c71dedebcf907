package kubelist

import (
	"slices"
	"strings"
)

// Pod is the part of a pod that a trace needs.
type Pod struct {
	Kind     string   `json:"kind"`
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		NodeName     string            `json:"nodeName"`
		Priority     *int32            `json:"priority"`
		NodeSelector map[string]string `json:"nodeSelector"`
		Affinity     struct {
			NodeAffinity struct {
				Required *NodeTerms `json:"requiredDuringSchedulingIgnoredDuringExecution"`
			} `json:"nodeAffinity"`
		} `json:"affinity"`
		Containers     []container  `json:"containers"`
		InitContainers []container  `json:"initContainers"`
		Overhead       Quantities   `json:"overhead"`
		Resources      requirements `json:"resources"`
		ResourceClaims []struct{}   `json:"resourceClaims"`
	} `json:"spec"`
	Status struct {
		Phase                 string            `json:"phase"`
		Reason                string            `json:"reason"`
		StartTime             string            `json:"startTime"`
		ContainerStatuses     []containerStatus `json:"containerStatuses"`
		InitContainerStatuses []containerStatus `json:"initContainerStatuses"`
		Allocated             Quantities        `json:"allocatedResources"`
		Resources             requirements      `json:"resources"` // those in force
		Conditions            []struct {
			Type               string `json:"type"`
			Reason             string `json:"reason"`
			LastTransitionTime string `json:"lastTransitionTime"`
		} `json:"conditions"`
	} `json:"status"`
}

type container struct {
	Name          string       `json:"name"`
	RestartPolicy string       `json:"restartPolicy"`
	Resources     requirements `json:"resources"`
}

type requirements struct {
	Requests Quantities `json:"requests"`
	Limits   Quantities `json:"limits"`
}

type containerStatus struct {
	Name      string       `json:"name"`
	Resources requirements `json:"resources"` // those in force
	Allocated Quantities   `json:"allocatedResources"`
	State     struct {
		Terminated struct {
			FinishedAt string `json:"finishedAt"`
		} `json:"terminated"`
	} `json:"state"`
}

// Ran reports whether the pod ever held room on a node.
func (p *Pod) Ran() bool {
	if strings.HasPrefix(p.Status.Reason, "OutOf") { // bound, but refused by the kubelet
		return false
	}
	return p.Spec.NodeName != "" || p.Status.StartTime != "" || p.Status.Phase == "Running" || p.Status.Phase == "Succeeded"
}

// BelongsToItsNode reports whether the pod is a DaemonSet's or a static one.
func (p *Pod) BelongsToItsNode() bool {
	for _, owner := range p.Metadata.OwnerReferences {
		if owner.Kind == "DaemonSet" || owner.Kind == "Node" {
			return true
		}
	}
	return false
}

// Finished reports whether the pod has succeeded or failed, and so holds nothing.
func (p *Pod) Finished() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

// End returns when the pod gave up its room, or "" if it has not or that is not recorded.
// The API server writes all times in UTC, so they sort as text.
func (p *Pod) End() string {
	if !p.Finished() {
		return p.Metadata.DeletionTimestamp
	}
	var end string
	for _, status := range slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses) {
		end = max(end, status.State.Terminated.FinishedAt)
	}
	if end == "" { // an evicted pod may have lost its containers' times
		for _, condition := range p.Status.Conditions {
			end = max(end, condition.LastTransitionTime)
		}
	}
	return end
}
