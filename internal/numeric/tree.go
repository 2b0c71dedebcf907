package numeric

import (
	"cmp"
	"math"
	"slices"
)

// Example is one case for FitTree to learn from.
type Example struct {
	Attributes []float64
	// Gain is what answering yes gains over answering no. Its sign is the label,
	// and its size the cost of getting that wrong.
	Gain float64
}

// Tree is a binary decision tree. A leaf has neither Below nor Above.
type Tree struct {
	Yes bool
	// Below takes the cases whose Attribute is at most Threshold.
	Attribute    int
	Threshold    float64
	Below, Above *Tree
}

// Answer classifies one case.
func (t *Tree) Answer(attributes []float64) bool {
	for t.Below != nil {
		if attributes[t.Attribute] <= t.Threshold {
			t = t.Below
		} else {
			t = t.Above
		}
	}
	return t.Yes
}

// FitTree grows a tree of at most that depth by the Gini index, and prunes it to the subtree
// with the least cost of mistakes plus leafCost for each leaf. With no examples it says yes.
// Source: Breiman, Friedman, Olshen and Stone, Classification and Regression Trees (CART), 1984.
func FitTree(examples []Example, depth int, leafCost float64) *Tree {
	tree, _ := growTree(slices.Clone(examples), depth, leafCost)
	return tree
}

type labelWeights struct{ yes, no float64 }

func (w *labelWeights) add(gain float64) {
	w.yes += max(gain, 0)
	w.no += max(-gain, 0)
}

func (w labelWeights) impurity() float64 {
	if w.yes <= 0 || w.no <= 0 {
		return 0
	}
	return w.yes * w.no / (w.yes + w.no)
}

func growTree(examples []Example, depth int, leafCost float64) (tree *Tree, cost float64) {
	var all labelWeights
	for _, e := range examples {
		all.add(e.Gain)
	}
	leaf, mistakes := &Tree{Yes: all.yes >= all.no}, min(all.yes, all.no)
	if depth == 0 || mistakes <= leafCost {
		return leaf, mistakes + leafCost
	}
	tree, below := bestSplit(examples, all)
	if tree == nil {
		return leaf, mistakes + leafCost
	}
	sortByAttribute(examples, tree.Attribute)
	var costBelow, costAbove float64
	tree.Below, costBelow = growTree(examples[:below], depth-1, leafCost)
	tree.Above, costAbove = growTree(examples[below:], depth-1, leafCost)
	agree := tree.Below.Below == nil && tree.Above.Below == nil && tree.Below.Yes == tree.Above.Yes
	if agree || costBelow+costAbove >= mistakes+leafCost {
		return leaf, mistakes + leafCost
	}
	return tree, costBelow + costAbove
}

// bestSplit returns the question that leaves the least impurity, and how many examples are
// below it. The threshold is a value that occurs, so that whole numbers stay whole.
func bestSplit(examples []Example, all labelWeights) (split *Tree, below int) {
	least := math.Inf(1)
	for attribute := range examples[0].Attributes {
		sortByAttribute(examples, attribute)
		var low labelWeights
		for i, e := range examples[:len(examples)-1] {
			low.add(e.Gain)
			value := e.Attributes[attribute]
			if value == examples[i+1].Attributes[attribute] {
				continue
			}
			if impurity := low.impurity() + (labelWeights{all.yes - low.yes, all.no - low.no}).impurity(); impurity < least {
				least, split, below = impurity, &Tree{Attribute: attribute, Threshold: value}, i+1
			}
		}
	}
	return split, below
}

func sortByAttribute(examples []Example, attribute int) {
	slices.SortFunc(examples, func(a, b Example) int { return cmp.Compare(a.Attributes[attribute], b.Attributes[attribute]) })
}
