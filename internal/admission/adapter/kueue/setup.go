package kueue

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/adapter/kueue/plan"
)

// Disabled is the value of the label usher/admission with which a ClusterQueue keeps usher out of its whole cohort.
const Disabled = "disabled"

// A setup is how the operator has set Kueue up. It never changes.
type setup struct {
	version int64
	cohorts map[string]*cohort // by name; those that usher is kept out of are left out
	queues  map[string]*queue  // of those cohorts
	flavors map[string]*flavor
	// localQueues are by NAMESPACE/NAME.
	localQueues map[string]localQueueSpec
	checks      map[string]bool // the names of the AdmissionChecks that are usher's to answer
	priorities  []int64         // of all classes
}

// A cohort is a tree of Cohorts and ClusterQueues, or a ClusterQueue that is in none.
type cohort struct {
	*plan.Cohort
	name string
	// capacity is the sum of the nominal quotas, over flavors too.
	capacity              map[string]float64
	whyNoBoost, whyNoHold string
}

type queue struct {
	*plan.Queue
	cohort         *cohort
	groups         []resourceGroup
	active         bool
	hasUshersCheck bool
}

func readSetup(c *caches) *setup {
	s := &setup{
		version: c.setupVersion.Load(), cohorts: map[string]*cohort{}, queues: map[string]*queue{}, flavors: map[string]*flavor{},
		localQueues: map[string]localQueueSpec{}, checks: map[string]bool{},
	}
	for f := range c.flavors.all {
		s.flavors[f.Name] = f
	}
	for local := range c.localQueues.all {
		s.localQueues[local.Namespace+"/"+local.Name] = local.Spec
	}
	for check := range c.checks.all {
		if check.Spec.ControllerName == Controller {
			s.checks[check.Name] = true
		}
	}
	s.priorities = []int64{0} // of a workload with no class
	for _, classes := range []store[priorityClass]{c.workloadClasses, c.podClasses} {
		for class := range classes.all {
			s.priorities = append(s.priorities, class.Value)
		}
	}
	s.addCohorts(slices.Collect(c.cohorts.all), slices.Collect(c.clusterQueues.all))
	return s
}

// A tree is the parts of a cohort.
type tree struct {
	queues                []*queue
	cohorts               []*plan.Node
	disabled, fairSharing bool
}

func (s *setup) addCohorts(cohorts []*cohortObject, queues []*clusterQueue) {
	nodes := map[string]*plan.Node{}
	nodeOf := func(name string) *plan.Node { // a cohort need not have an object
		if nodes[name] == nil && name != "" {
			nodes[name] = &plan.Node{Name: name}
		}
		return nodes[name]
	}
	for _, o := range cohorts {
		n := nodeOf(o.Name)
		n.Parent, n.Quotas = nodeOf(o.Spec.ParentName), quotasOf(o.Spec.ResourceGroups)
	}
	// rootOf returns nil where the cohorts form a cycle, in which Kueue admits nothing.
	rootOf := func(n *plan.Node) *plan.Node {
		for range len(nodes) + 1 {
			if n.Parent == nil {
				return n
			}
			n = n.Parent
		}
		return nil
	}
	trees := map[*plan.Node]*tree{}
	slices.SortFunc(queues, func(a, b *clusterQueue) int { return cmp.Compare(a.Name, b.Name) })
	for _, o := range queues {
		q := s.readQueue(o, nodeOf(o.Spec.CohortName))
		root := rootOf(&q.Node)
		t := cmp.Or(trees[root], &tree{})
		t.queues, trees[root] = append(t.queues, q), t
		t.disabled = t.disabled || o.Labels[names.OptIn] == Disabled
		t.fairSharing = t.fairSharing || o.Status.FairSharing != nil && q.Parent != nil ||
			o.Spec.AdmissionScope.AdmissionMode == "UsageBasedAdmissionFairSharing"
	}
	for _, n := range nodes {
		if t := trees[rootOf(n)]; t != nil {
			t.cohorts = append(t.cohorts, n)
		}
	}
	for root, t := range trees {
		if root != nil && !t.disabled {
			s.addCohort(root, t)
		}
	}
}

func (s *setup) addCohort(root *plan.Node, t *tree) {
	c := &cohort{name: "cohort/" + root.Name, capacity: map[string]float64{}}
	if len(t.cohorts) == 0 {
		c.name = "clusterqueue/" + root.Name
	}
	var queues []*plan.Queue
	nodes := slices.Clone(t.cohorts)
	for _, q := range t.queues {
		q.cohort, s.queues[q.Name] = c, q
		queues, nodes = append(queues, q.Queue), append(nodes, &q.Node)
	}
	for _, n := range nodes {
		for key, quota := range n.Quotas {
			c.capacity[key.Resource] += quota.Nominal
		}
	}
	c.Cohort = plan.NewCohort(queues, t.cohorts...)
	c.FairSharing = t.fairSharing
	c.whyNoBoost, c.whyNoHold = c.WhyNoBoost(), c.WhyNoHold()
	s.cohorts[c.name] = c
}

var policies = map[string]plan.Policy{
	"LowerPriority": plan.LowerPriority, "LowerOrNewerEqualPriority": plan.LowerOrNewerEqualPriority, "Any": plan.Any,
}

// policyOf takes one that it does not know as the one that preempts most readily.
func policyOf(name string) plan.Policy {
	if name == "" || name == "Never" {
		return plan.Never
	}
	return cmp.Or(policies[name], plan.LowerOrNewerEqualPriority)
}

func (s *setup) readQueue(o *clusterQueue, parent *plan.Node) *queue {
	spec := &o.Spec
	preemption := plan.Preemption{WithinQueue: policyOf(spec.Preemption.WithinClusterQueue)}
	if parent != nil {
		preemption.Reclaim = policyOf(spec.Preemption.ReclaimWithinCohort)
		preemption.WhileBorrowing = policyOf(spec.Preemption.BorrowWithinCohort.Policy) != plan.Never ||
			o.Status.FairSharing != nil && preemption.Reclaim != plan.Never
	}
	return &queue{
		Queue: &plan.Queue{
			Node: plan.Node{Name: o.Name, Parent: parent, Quotas: quotasOf(spec.ResourceGroups)}, Preemption: preemption,
			Strict: spec.QueueingStrategy == "StrictFIFO", AvoidsBorrowing: spec.FlavorFungibility.WhenCanBorrow == "TryNextFlavor",
		},
		groups: spec.ResourceGroups, active: meta.IsStatusConditionTrue(o.Status.Conditions, "Active"),
		hasUshersCheck: slices.ContainsFunc(spec.AdmissionChecksStrategy.AdmissionChecks, func(r checkRule) bool { return s.checks[r.Name] }),
	}
}

func quotasOf(groups []resourceGroup) map[plan.Key]plan.Quota {
	limit := func(name string, quantity *resource.Quantity) float64 {
		if quantity == nil {
			return math.Inf(1)
		}
		return amountOf(name, quantity)
	}
	quotas := map[plan.Key]plan.Quota{}
	for _, group := range groups {
		for _, f := range group.Flavors {
			for _, r := range f.Resources {
				quotas[plan.Key{Flavor: f.Name, Resource: r.Name}] = plan.Quota{
					Nominal:        amountOf(r.Name, &r.NominalQuota),
					BorrowingLimit: limit(r.Name, r.BorrowingLimit), LendingLimit: limit(r.Name, r.LendingLimit),
				}
			}
		}
	}
	return quotas
}

// queueOf returns the ClusterQueue of a workload, or nil, and whether that is taking workloads of its LocalQueue.
func (s *setup) queueOf(w *workload) (q *queue, isOpen bool) {
	local := s.localQueues[w.Namespace+"/"+w.localQueue]
	q = s.queues[cmp.Or(w.clusterQueue, local.ClusterQueue)]
	return q, q != nil && q.active && cmp.Or(local.StopPolicy, "None") == "None"
}

// needsOf leaves out a resource that the queue does not cover, which Kueue may be set up to ignore.
func (s *setup) needsOf(w *workload, q *queue) (needs []plan.Need) {
	for _, set := range w.podSets {
		for _, group := range q.groups {
			asked := slices.DeleteFunc(slices.Clone(group.CoveredResources), func(name string) bool { return set.least[name] == 0 })
			if len(asked) == 0 {
				continue
			}
			need := plan.Need{}
			for _, f := range group.Flavors {
				amounts := map[plan.Key]float64{}
				for _, name := range asked {
					amounts[plan.Key{Flavor: f.Name, Resource: name}] = set.least[name]
				}
				if uses := q.cohort.usesOf(amounts); len(uses) > 0 && mayUse(set.pod, s.flavors[f.Name]) {
					need = append(need, uses)
				}
			}
			needs = append(needs, need)
		}
	}
	return needs
}

func (c *cohort) usesOf(amounts map[plan.Key]float64) (uses []plan.Use) {
	for key, amount := range amounts {
		if use, has := c.Use(key, amount); has {
			uses = append(uses, use)
		}
	}
	return uses
}

// mayUse reports whether a pod tolerates a flavor's taints, and asks for nothing that contradicts its labels.
func mayUse(pod *corev1.Pod, f *flavor) bool {
	if f == nil {
		return false
	}
	tolerations := slices.Concat(pod.Spec.Tolerations, f.Spec.Tolerations)
	keepsOff := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	if _, has := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), f.Spec.NodeTaints, tolerations, keepsOff, true); has {
		return false
	}
	labels := f.Spec.NodeLabels
	for key, wanted := range pod.Spec.NodeSelector {
		if value, has := labels[key]; has && value != wanted {
			return false
		}
	}
	affinity := cmp.Or(cmp.Or(pod.Spec.Affinity, &corev1.Affinity{}).NodeAffinity, &corev1.NodeAffinity{})
	required := affinity.RequiredDuringSchedulingIgnoredDuringExecution
	return required == nil || slices.ContainsFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		known := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(e corev1.NodeSelectorRequirement) bool {
			_, has := labels[e.Key]
			return !has
		})
		selector := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: known}}}
		matches, _ := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
		return len(known) == 0 || matches
	})
}

// resources returns the names of all that has a quota.
func (s *setup) resources() []string {
	all := map[string]float64{}
	for _, c := range s.cohorts {
		maps.Copy(all, c.capacity)
	}
	return slices.Sorted(maps.Keys(all))
}
