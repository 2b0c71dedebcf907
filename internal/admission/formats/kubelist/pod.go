package kubelist

import (
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
)

// Pod is the part of a pod that a trace needs.
type Pod struct {
	Kind     string   `json:"kind"`
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		NodeName     string            `json:"nodeName"`
		NodeSelector map[string]string `json:"nodeSelector"`
		Affinity     struct {
			NodeAffinity struct {
				Required *struct{} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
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

// Requests returns what the scheduler sets aside for the pod. That is the most that runs at
// once (the containers and sidecars, or an init container and the sidecars started before
// it), unless the pod gives a total of its own, plus the overhead.
func (p *Pod) Requests() (map[string]cluster.Amount, error) {
	running, starting := map[string]cluster.Amount{}, map[string]cluster.Amount{}
	inForce := map[string]Quantities{}
	for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		inForce[status.Name] = status.Resources.Requests
	}
	infeasible := p.resizeIsInfeasible()
	for i, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		amounts, err := c.held(inForce[c.Name], infeasible)
		if err != nil {
			return nil, err
		}
		for name, amount := range amounts {
			if i < len(p.Spec.InitContainers) && c.RestartPolicy != "Always" {
				starting[name] = max(starting[name], running[name]+amount)
			} else {
				running[name] = min(running[name]+amount, cluster.MaxTotal)
			}
		}
	}
	for name, amount := range starting {
		running[name] = max(running[name], amount)
	}
	own, err := p.Spec.Resources.amounts()
	if err != nil {
		return nil, err
	}
	for name, amount := range own {
		// The pod's own limit stands in for a request only where no container has one.
		if _, asked := running[name]; !asked || p.Spec.Resources.Requests[name] != nil {
			running[name] = amount
		}
	}
	overhead, err := p.Spec.Overhead.Amounts(units.Up)
	for name, amount := range overhead {
		running[name] += amount
	}
	return running, err
}

func (p *Pod) resizeIsInfeasible() bool {
	for _, condition := range p.Status.Conditions {
		if condition.Type == "PodResizePending" {
			return condition.Reason == "Infeasible"
		}
	}
	return false
}

// held returns what a container holds. While it is resized that is the larger of the old and
// the new, or the old if the new can never be had.
func (c container) held(inForce Quantities, infeasible bool) (map[string]cluster.Amount, error) {
	amounts, err := c.Resources.amounts()
	if err != nil {
		return nil, err
	}
	old, err := inForce.Amounts(units.Up)
	for name, amount := range old {
		if infeasible || amount > amounts[name] {
			amounts[name] = amount
		}
	}
	return amounts, err
}

// amounts takes a limit as the request where there is none, as the API server does.
func (r requirements) amounts() (map[string]cluster.Amount, error) {
	quantities := Quantities{}
	maps.Copy(quantities, r.Limits)
	maps.Copy(quantities, r.Requests)
	return quantities.Amounts(units.Up)
}
