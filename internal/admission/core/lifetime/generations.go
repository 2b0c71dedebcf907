package lifetime

import "maps"

// generationSize bounds the memory, at twice as many values, and those that adopt adds.
const generationSize = 50_000

// generations is a map that forgets. When the recent generation is full, the older one is dropped.
type generations[K comparable, V record | row | like] struct {
	recent, older map[K]*V
}

func (g *generations[K, V]) find(k K) *V {
	if v := g.recent[k]; v != nil {
		return v
	}
	return g.older[k]
}

// keep returns the value for k, made if need be, and puts it in the recent generation.
func (g *generations[K, V]) keep(k K) *V {
	if v := g.recent[k]; v != nil {
		return v
	}
	v := g.older[k]
	if v == nil {
		v = new(V)
	}
	if g.recent == nil {
		g.recent = map[K]*V{}
	} else if len(g.recent) >= generationSize {
		g.recent, g.older = map[K]*V{}, g.recent
	}
	g.recent[k] = v
	return v
}

// adopt adds the values of an earlier time. Where both have one, merge changes g's in place, since others point to it.
func (g *generations[K, V]) adopt(earlier *generations[K, V], merge func(own, past *V)) {
	merged := map[K]*V{}
	maps.Copy(merged, earlier.older)
	maps.Copy(merged, earlier.recent)
	for _, values := range []map[K]*V{g.older, g.recent} {
		for k, own := range values {
			if past := merged[k]; past != nil && past != own {
				merge(own, past)
			}
			merged[k] = own
		}
	}
	g.older = merged
}
