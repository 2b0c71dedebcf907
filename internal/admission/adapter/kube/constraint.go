package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// A constraint says which nodes a pod accepts. The zero one accepts those with no taint.
type constraint struct {
	text         string // stands for it in the ledger
	bytes        int    // about what it takes to keep
	nodeSelector map[string]string
	required     *corev1.NodeSelector
	tolerations  []corev1.Toleration
}

func readConstraint(spec *corev1.PodSpec) constraint {
	var required *corev1.NodeSelector
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		required = spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	var tolerations []corev1.Toleration
	for _, t := range spec.Tolerations {
		if t.TolerationSeconds = nil; t.Effect != corev1.TaintEffectPreferNoSchedule && !slices.Contains(closingTaints, t.Key) {
			tolerations = append(tolerations, t)
		}
	}
	return newConstraint(spec.NodeSelector, required, tolerations)
}

// newConstraint takes the digest of the API's own JSON, which no upgrade of a library changes. Were the text to
// change, every waiting pod would go to the back of the queue, and every refusal would be lifted.
func newConstraint(nodeSelector map[string]string, required *corev1.NodeSelector, tolerations []corev1.Toleration) constraint {
	const longestText = 512
	c := constraint{text: labels.Set(nodeSelector).String(), nodeSelector: nodeSelector, required: required, tolerations: tolerations}
	if c.bytes = len(c.text); required != nil || len(tolerations) > 0 || c.bytes > longestText {
		whole, _ := json.Marshal(struct { //nolint:errchkjson // these types always encode
			Labels      string               `json:"labels"`
			Required    *corev1.NodeSelector `json:"required"`
			Tolerations []corev1.Toleration  `json:"tolerations,omitempty"`
		}{c.text, required, tolerations})
		c.text, c.bytes = "that its affinity and tolerations call for ("+digest(string(whole))+")", len(whole)
	}
	return c
}

// within returns the constraint narrowed to some nodes, which may be nil for all. Terms are alternatives, so each
// of its own is paired with each of theirs; where that makes too many, it stays as it is.
func (c *constraint) within(nodes *corev1.NodeSelector) constraint {
	const mostTerms = 256
	switch {
	case nodes == nil || c.required != nil && len(c.required.NodeSelectorTerms)*len(nodes.NodeSelectorTerms) > mostTerms:
		return *c
	case c.required == nil:
		return newConstraint(c.nodeSelector, nodes, c.tolerations)
	}
	both := &corev1.NodeSelector{}
	for _, own := range c.required.NodeSelectorTerms {
		for _, other := range nodes.NodeSelectorTerms {
			if !isEmpty(own) && !isEmpty(other) {
				both.NodeSelectorTerms = append(both.NodeSelectorTerms, corev1.NodeSelectorTerm{
					MatchExpressions: slices.Concat(own.MatchExpressions, other.MatchExpressions),
					MatchFields:      slices.Concat(own.MatchFields, other.MatchFields),
				})
			}
		}
	}
	return newConstraint(c.nodeSelector, both, c.tolerations)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// accepts asks kube-scheduler's own matchers.
func (c *constraint) accepts(name string, nodeLabels map[string]string, taints []corev1.Taint) bool {
	n := &corev1.Node{}
	n.Name, n.Labels = name, nodeLabels
	affinity := &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: c.required}}
	matches, _ := nodeaffinity.NewRequiredNodeAffinity(c.nodeSelector, affinity).Match(n) // a malformed term matches no node
	_, untolerated := schedulinghelper.FindMatchingUntoleratedTaint(logr.Discard(), taints, c.tolerations, nil, true)
	return matches && !untolerated
}

// A trait is something that a constraint can ask of a node.
type trait struct {
	kind       traitKind
	key, value string
}

type traitKind uint8

const (
	hasValue traitKind = iota
	hasKey
	anyValue // each value of the key matters
	hasName
)

func (c *constraint) traits() []trait {
	var traits []trait
	for key, value := range c.nodeSelector {
		traits = append(traits, trait{hasValue, key, value})
	}
	if c.required == nil {
		return traits
	}
	for _, term := range c.required.NodeSelectorTerms {
		for _, e := range term.MatchExpressions {
			switch e.Operator {
			case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
				for _, value := range e.Values {
					traits = append(traits, trait{hasValue, e.Key, value})
				}
			case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
				traits = append(traits, trait{kind: hasKey, key: e.Key})
			default:
				traits = append(traits, trait{kind: anyValue, key: e.Key})
			}
		}
		for _, field := range term.MatchFields {
			for _, name := range field.Values {
				traits = append(traits, trait{kind: hasName, value: name})
			}
		}
	}
	return traits
}

// pinnedTo returns the required node affinity, narrowed to one node. Terms are alternatives, so each gets the pin.
func (c *constraint) pinnedTo(node string) *corev1.NodeSelector {
	pin := nameIs(node)
	if c.required == nil {
		return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{pin}}}}
	}
	narrowed := c.required.DeepCopy()
	for i := range narrowed.NodeSelectorTerms {
		if term := &narrowed.NodeSelectorTerms[i]; !isEmpty(*term) {
			term.MatchFields = append(term.MatchFields, pin)
		}
	}
	return narrowed
}

func nameIs(node string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
}

// isEmpty is true of a term that matches no node. A pin would widen it, which the API server refuses.
func isEmpty(term corev1.NodeSelectorTerm) bool {
	return len(term.MatchExpressions)+len(term.MatchFields) == 0
}

// isPinnedTo reports whether each term has the pin that pinnedTo adds.
func (c *constraint) isPinnedTo(node string) bool {
	if c.required == nil {
		return false
	}
	terms := slices.DeleteFunc(slices.Clone(c.required.NodeSelectorTerms), isEmpty)
	return len(terms) > 0 && !slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchFields, func(field corev1.NodeSelectorRequirement) bool {
			return field.Operator == corev1.NodeSelectorOpIn && slices.Equal(field.Values, []string{node})
		})
	})
}
