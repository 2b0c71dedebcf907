package kube

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

const (
	tolerance = 1 + 1e-12 // for sums of floats
	// quotaLag outlasts the time for which a quota still counts pods that have ended.
	quotaLag = time.Minute
)

// A quota is a ResourceQuota. One with scopes is kept empty; a Job that it cuts short is taken back.
type quota struct{ hard, used quotaAmounts }

// quotaAmounts are in Kubernetes' own units, by the names that a ResourceQuota uses.
type quotaAmounts map[corev1.ResourceName]float64

func (a quotaAmounts) add(prefix corev1.ResourceName, list corev1.ResourceList) quotaAmounts {
	for name, quantity := range list {
		a[prefix+name] = quantity.AsApproximateFloat64()
	}
	return a
}

func readQuota(full *corev1.ResourceQuota) *fact[quota] {
	if len(full.Spec.Scopes) > 0 || full.Spec.ScopeSelector != nil {
		return newFact(&full.ObjectMeta, quota{})
	}
	return newFact(&full.ObjectMeta, quota{quotaAmounts{}.add("", full.Spec.Hard), quotaAmounts{}.add("", full.Status.Used)})
}

// quotaUseOf returns what one pod counts for.
func quotaUseOf(full *corev1.Pod) quotaAmounts {
	requests := resourcehelper.PodRequests(full, resourcehelper.PodResourcesOptions{})
	limits := resourcehelper.PodLimits(full, resourcehelper.PodResourcesOptions{})
	return quotaAmounts{corev1.ResourcePods: 1, "count/pods": 1}.add("", requests).add("requests.", requests).add("limits.", limits)
}

// quotaBar returns the quota that has no room for all of a Job's pods, or "", and whether it never will have.
// It counts the pods that admitted Jobs have yet to make, and those of ahead.
func (ctl *controller) quotaBar(m *member, ahead quotaAmounts) (name string, forGood bool) {
	quotas := ctl.facts.quotas[m.Namespace]
	for _, key := range slices.SortedFunc(maps.Keys(quotas), func(a, b objectKey) int { return strings.Compare(a.Name, b.Name) }) {
		for resource, hard := range quotas[key].hard {
			needs := m.job.quotaUse[resource] * float64(m.job.width())
			if needs == 0 {
				continue
			}
			if needs > hard*tolerance {
				return key.Name, true
			}
			var made, toMake float64
			for other := range ctl.admittedJobs[m.Namespace] {
				made += other.job.quotaUse[resource] * float64(len(other.claim.members)-1)
				toMake += other.job.quotaUse[resource] * float64(other.podsToCome())
			}
			// The news of a pod may come before that of the quota which counts it.
			if name == "" && max(quotas[key].used[resource], made)+toMake+ahead[resource]+needs > hard*tolerance {
				name = key.Name
			}
		}
	}
	return name, false
}

// isCrowdedOut reports whether a quota would have no room for all of a Job's pods even if the admitted Jobs ended.
func (ctl *controller) isCrowdedOut(m *member) bool {
	for _, q := range ctl.facts.quotas[m.Namespace] {
		for resource, hard := range q.hard {
			needs, stays := m.job.quotaUse[resource]*float64(m.job.width()), q.used[resource]
			for other := range ctl.admittedJobs[m.Namespace] {
				stays -= other.job.quotaUse[resource] * float64(len(other.claim.members)-1)
			}
			if needs > 0 && stays+needs > hard*tolerance {
				return true
			}
		}
	}
	return false
}

// findQuotaExit frees a Job that waits for quota which pods of no Job hold, since those may never end.
// Without usher it would run a few pods at a time.
func (ctl *controller) findQuotaExit(s *census, m *member) *exit {
	if !m.run.overQuota || m.job.width() < 2 || s.freesQuota[m.Namespace] || !ctl.isCrowdedOut(m) {
		m.run.crowdedOutSince = time.Time{}
		return nil
	}
	m.run.crowdedOutSince = cmp.Or(m.run.crowdedOutSince, time.Now())
	if time.Since(m.claim.since) <= serviceWait || time.Since(m.run.crowdedOutSince) <= quotaLag {
		return nil
	}
	return newExit(apart, "beside the pods that belong to no Job, a ResourceQuota cannot hold its %d pods at once", m.job.width())
}

// reviewQuota lets a Job into the queue if its namespace's quota has room for it, beside those ahead that are there.
func (ctl *controller) reviewQuota(m *member, ahead map[string]quotaAmounts) *exit {
	if ctl.facts.quotas[m.Namespace] == nil && !m.run.overQuota {
		return nil
	}
	switch name, forGood := ctl.quotaBar(m, ahead[m.Namespace]); {
	case forGood:
		return newExit(apart, "the ResourceQuota %s cannot hold its %d pods at once", name, m.job.width())
	case name != "" && m.run.overQuota:
		ctl.tell(m, noticef(waiting, "it waits until the ResourceQuota %s has room for its %d pods", name, m.job.width()))
		return nil
	case m.run.overQuota:
		m.run.overQuota = false
		delete(m.told, waiting)
		ctl.reporter.retract(m)
		ctl.touch(m.claim)
	}
	if ahead[m.Namespace] == nil {
		ahead[m.Namespace] = quotaAmounts{}
	}
	for resource, amount := range m.job.quotaUse {
		ahead[m.Namespace][resource] += amount * float64(m.job.width())
	}
	return nil
}
