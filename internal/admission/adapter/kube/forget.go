package kube

import (
	"maps"
	"time"
)

// forgetEvery spaces out the walks over all pods while live constraints alone fill the limits.
const forgetEvery = time.Minute

// forgetIfFull makes room for new constraints. Until then those of pods that have gone are kept, for the history's sake.
func (g *reign) forgetIfFull() {
	if !g.classes.isFull() || time.Since(g.forgotAt) < forgetEvery {
		return
	}
	inUse := map[string]bool{}
	for _, m := range g.members {
		if m.asked != nil {
			inUse[m.asked.constraint.text], inUse[g.classes.selectors[m.asked.constraint.text]] = true, true
		}
	}
	g.classes.forgetAllBut(inUse)
	g.forgotAt = time.Now()
}

// isFull reports whether what is remembered of constraints is at, or near, a limit.
func (cs *classes) isFull() bool {
	return len(cs.selectors) >= maxConstraints || cs.filterBytes >= maxFilterBytes || len(cs.asked) >= maxTraits/2
}

// forgetAllBut keeps the traits that some node has, so that no node changes its class.
func (cs *classes) forgetAllBut(inUse map[string]bool) {
	maps.DeleteFunc(cs.selectors, func(text, _ string) bool { return !inUse[text] })
	needed := map[trait]bool{}
	cs.filterBytes = 0
	for text, kept := range cs.filters.Range {
		f := kept.(*filter)
		if !inUse[f.text] {
			cs.filters.Delete(text)
			continue
		}
		cs.filterBytes += f.bytes
		for _, t := range f.traits() {
			needed[t] = true
		}
	}
	for _, n := range cs.nodes {
		for t := range n.traits {
			needed[t] = true
		}
	}
	maps.DeleteFunc(cs.asked, func(t trait, _ bool) bool { return !needed[t] })
}
