package policy

import (
	"reflect"
	"slices"

	"github.com/usher/usher/internal/admission/core/place"
)

// Kinds lists the sorts of Rule. A new one takes a file of its own and a line here; see
// docs/guides/extending.md. A name, once released, is a promise.
var Kinds = []Kind{
	{Name: "admit-all", Rule: &AdmitAll{}, General: true, Preset: admitAllBy},
	{Name: "reserve", Rule: &Reserve{}, General: true},
	{Name: "order", Rule: &Ordered{}, General: true},
	{Name: "table", Rule: &Table{}},
	{Name: "basis", Rule: &Basis{}},
	{Name: "aggregation", Rule: &Aggregation{}},
	{Name: "tree", Rule: &Tree{}},
	{Name: "threshold", Rule: &Threshold{}},
}

// Kind is a sort of Rule, which policy files and the ledger hold under its Name.
type Kind struct {
	Name string
	// Rule points to an empty one.
	Rule Rule
	// General is true of a rule that decides for any request, and not just for the types that it was trained for.
	General bool
	// Preset, if set, gives the rule that --policy runs by this Name, with no training. It must be General.
	Preset func(place.Rule) Rule
}

// Blank returns a new, empty rule of the kind, to decode into.
func (k *Kind) Blank() Rule { return reflect.New(typeOf(k.Rule)).Interface().(Rule) }

// KindNamed returns the kind of that name, or nil.
func KindNamed(name string) *Kind { return kindWhere(func(k Kind) bool { return k.Name == name }) }

// KindOf returns the kind of a rule, or nil where it is not listed.
func KindOf(rule Rule) *Kind {
	return kindWhere(func(k Kind) bool { return typeOf(k.Rule) == typeOf(rule) })
}

// PresetNames lists the kinds that have a Preset.
func PresetNames() []string {
	var names []string
	for _, k := range Kinds {
		if k.Preset != nil {
			names = append(names, k.Name)
		}
	}
	return names
}

func kindWhere(matches func(Kind) bool) *Kind {
	if i := slices.IndexFunc(Kinds, matches); i >= 0 {
		return &Kinds[i]
	}
	return nil
}

func typeOf(rule Rule) reflect.Type { return reflect.Indirect(reflect.ValueOf(rule)).Type() }
