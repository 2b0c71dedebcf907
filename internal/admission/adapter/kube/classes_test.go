package kube

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/testrun"
)

func emptyClasses() *classes {
	cs := newClasses()
	cs.resources = &resources{names: []string{"cpu", "memory", podSlots}}
	return cs
}

func drawConstraint(t *rapid.T) constraint {
	key, value := rapid.SampledFrom([]string{"x", "y"}), rapid.SampledFrom([]string{"1", "2", "3"})
	var spec corev1.PodSpec
	spec.NodeSelector = rapid.MapOfN(key, value, 0, 1).Draw(t, "selector")
	required := &corev1.NodeSelector{}
	for range rapid.IntRange(0, 2).Draw(t, "terms") {
		e := corev1.NodeSelectorRequirement{Key: key.Draw(t, "key"), Values: []string{value.Draw(t, "value")}}
		e.Operator = rapid.SampledFrom([]corev1.NodeSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist", "Gt"}).Draw(t, "operator")
		if e.Operator == "Exists" || e.Operator == "DoesNotExist" {
			e.Values = nil
		}
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{e}}
		if rapid.Bool().Draw(t, "by name") {
			e.Key, term = "metadata.name", corev1.NodeSelectorTerm{}
			term.MatchFields = []corev1.NodeSelectorRequirement{e}
		}
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, term)
		spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
	if rapid.Bool().Draw(t, "tolerant") {
		spec.Tolerations = []corev1.Toleration{{Key: "team", Value: value.Draw(t, "team")}}
	}
	return readConstraint(&spec)
}

func TestAClassIsAcceptedJustWhereItsNodesAre(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		cs, value := emptyClasses(), rapid.SampledFrom([]string{"1", "2", "3", "4"})
		var constraints []constraint
		t.Repeat(map[string]func(*rapid.T){
			"node": func(t *rapid.T) {
				n := kubetest.Node(value.Draw(t, "name"), "cpu=8")
				n.Labels = rapid.MapOf(rapid.SampledFrom([]string{"x", "y"}), value).Draw(t, "labels")
				if rapid.Bool().Draw(t, "tainted") {
					n.Spec.Taints = []corev1.Taint{{Key: "team", Value: value.Draw(t, "team"), Effect: corev1.TaintEffectNoSchedule}}
				}
				cs.set(readNode(n))
			},
			"pod": func(t *rapid.T) { constraints = append(constraints, drawConstraint(t)) },
			"": func(t *rapid.T) {
				for _, c := range constraints {
					selector := cs.selector(&c)
					for name, n := range cs.nodes {
						if got := cs.accepts(selector, cs.classOf[name].pool.Labels); got != c.accepts(name, n.Labels, n.taints) {
							t.Fatalf("for %+v, the class of %s with %v says %v", c, name, n.Labels, got)
						}
					}
				}
			},
		})
	})
}

func TestClassesStayFewThoughEveryNodeDiffers(t *testing.T) {
	cs, all := emptyClasses(), corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn}
	for i := range 3000 {
		all.Values = append(all.Values, fmt.Sprint(i))
		cs.set(readNode(kubetest.Node(fmt.Sprint(i), fmt.Sprintf("cpu=8 memory=%dKi", 32_000_000+4*i))))
	}
	one := newConstraint(map[string]string{corev1.LabelHostname: "2999"}, nil, nil)
	each := newConstraint(nil, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{all}}}}, nil)
	if cs.selector(&each) == each.text || cs.selector(&one) != one.text {
		t.Error("one node should be told apart, but not each")
	}
	if cs.made > maxExactSizes+3 {
		t.Errorf("there are %d classes", cs.made)
	}
}

func TestANodeThatTheAutoscalerRemovesClosesAndKeepsItsClass(t *testing.T) {
	cs, n := emptyClasses(), kubetest.Node("a", "cpu=8")
	cs.set(readNode(n))
	n.Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler", Value: "1767225600", Effect: corev1.TaintEffectNoSchedule}}
	if cs.set(readNode(n)); cs.nodes["a"].open || cs.made != 1 {
		t.Errorf("open is %v, with %d classes", cs.nodes["a"].open, cs.made)
	}
}
