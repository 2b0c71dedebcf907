package inventory

import (
	"slices"

	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/spelling"
)

// Spell returns the name of a node in the letter case that the cluster has for it. An unknown name stays as it is.
func (v *Inventory) Spell(name string) (string, error) {
	if _, found := v.ids[name]; found {
		return name, nil
	}
	if v.names == nil {
		v.names = &spelling.Names{}
		for i := range v.all {
			v.names.Add(v.all[i].Name)
		}
	}
	known, err := v.names.Resolve("node", name)
	if err != nil {
		return name, failure.New(failure.Invalid, "%v", err)
	}
	return known, nil
}

// SpellAll is Spell for a list, which it does not change.
func (v *Inventory) SpellAll(names []string) (known []string, err error) {
	known = slices.Clone(names)
	for i := 0; i < len(known) && err == nil; i++ {
		known[i], err = v.Spell(known[i])
	}
	return known, err
}
