package kubelist

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
)

// Requests returns what the scheduler sets aside for the pod: what its containers need, unless the pod
// gives a total of its own, plus the overhead. While the pod is resized, that is the most of what it asks
// for, what its node has granted and what is in force. It follows PodRequests of k8s.io/component-helpers,
// which only usher-kube may link; a test there holds the two together.
func (p *Pod) Requests() (map[string]cluster.Amount, error) {
	var q quantityReader
	asked, status := p.sum(&q, container.asked), &p.Status
	held := []map[string]cluster.Amount{q.read(status.Allocated), q.read(status.Resources.Requests)}
	total := amounts{}
	if status.Allocated != nil && status.Resources.Requests != nil {
		total.raiseTo(held...)
	} else {
		total.raiseTo(p.sum(&q, p.granted), p.sum(&q, p.inForce))
	}
	if !p.resizeIsInfeasible() {
		total.raiseTo(asked)
	}
	own := amounts(q.read(p.Spec.Resources.asked()))
	// The pod's own limit stands in for a request only where no container has one.
	maps.DeleteFunc(own, func(name string, _ cluster.Amount) bool {
		_, containersAsk := asked[name]
		return containersAsk && p.Spec.Resources.Requests[name] == nil
	})
	if len(own) > 0 && status.Resources.Requests != nil {
		if p.resizeIsInfeasible() {
			clear(own)
		}
		own.raiseTo(held...)
	}
	for name, amount := range own {
		if name == "cpu" || name == "memory" || strings.HasPrefix(name, "hugepages-") { // all that a pod may total
			total[name] = amount
		}
	}
	for name, amount := range q.read(p.Spec.Overhead) {
		total[name] += amount
	}
	return total, q.err
}

type amounts map[string]cluster.Amount

func (a amounts) raiseTo(others ...map[string]cluster.Amount) {
	for _, other := range others {
		for name, amount := range other {
			a[name] = max(a[name], amount)
		}
	}
}

// A quantityReader keeps the first error of its reads.
type quantityReader struct{ err error }

func (q *quantityReader) read(quantities Quantities) map[string]cluster.Amount {
	read, err := quantities.Amounts(units.Up)
	q.err = cmp.Or(q.err, err)
	return read
}

// sum returns the most that runs at once: the containers and sidecars, or an init container and the
// sidecars started before it.
func (p *Pod) sum(q *quantityReader, needs func(container) Quantities) amounts {
	running, starting := amounts{}, amounts{}
	for i, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		for name, amount := range q.read(needs(c)) {
			if i < len(p.Spec.InitContainers) && c.RestartPolicy != "Always" {
				starting[name] = max(starting[name], running[name]+amount)
			} else {
				running[name] = min(running[name]+amount, cluster.MaxTotal)
			}
		}
	}
	running.raiseTo(starting)
	return running
}

func (p *Pod) statusOf(c container) containerStatus {
	for _, statuses := range [][]containerStatus{p.Status.ContainerStatuses, p.Status.InitContainerStatuses} {
		if i := slices.IndexFunc(statuses, func(s containerStatus) bool { return s.Name == c.Name }); i >= 0 {
			return statuses[i]
		}
	}
	return containerStatus{}
}

func (p *Pod) granted(c container) Quantities {
	if allocated := p.statusOf(c).Allocated; allocated != nil || p.resizeIsInfeasible() {
		return allocated
	}
	return c.asked()
}

func (p *Pod) inForce(c container) Quantities {
	if requests := p.statusOf(c).Resources.Requests; requests != nil {
		return requests
	}
	return p.granted(c)
}

func (p *Pod) resizeIsInfeasible() bool {
	for _, condition := range p.Status.Conditions {
		if condition.Type == "PodResizePending" {
			return condition.Reason == "Infeasible"
		}
	}
	return false
}

func (c container) asked() Quantities { return c.Resources.asked() }

// asked takes a limit as the request where there is none, as the API server does.
func (r requirements) asked() Quantities {
	quantities := Quantities{}
	maps.Copy(quantities, r.Limits)
	maps.Copy(quantities, r.Requests)
	return quantities
}
