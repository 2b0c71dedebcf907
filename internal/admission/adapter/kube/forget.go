package kube

import (
	"maps"
	"time"
)

// forgetEvery spaces out the walks over all pods while live constraints alone fill the limits.
const forgetEvery = time.Minute

// forgetIfFull drops the constraints that no pod has any more. They are kept until a limit is near,
// since requests in the history still name them.
func (ctl *controller) forgetIfFull() {
	if !ctl.classes.isFull() || time.Since(ctl.forgotAt) < forgetEvery {
		return
	}
	inUse := map[string]bool{}
	for _, m := range ctl.members {
		if m.asked != nil {
			inUse[m.asked.constraint.text], inUse[ctl.classes.selectors[m.asked.constraint.text]] = true, true
		}
	}
	ctl.classes.forgetAllBut(inUse)
	ctl.forgotAt = time.Now()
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
