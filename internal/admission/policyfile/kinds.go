package policyfile

import (
	"reflect"
	"slices"

	"github.com/usher/usher/internal/admission/policy"
)

// kinds lists the rules that a file can hold. A new one takes a line here and a fixture,
// which go test -update creates. A name, once released, is a promise.
var kinds = []kind{
	{name: "admit-all", rule: &policy.AdmitAll{}, general: true},
	{name: "reserve", rule: &policy.Reserve{}, general: true},
	{name: "table", rule: &policy.Table{}},
	{name: "basis", rule: &policy.Basis{}},
	{name: "aggregation", rule: &policy.Aggregation{}},
	{name: "tree", rule: &policy.Tree{}},
	{name: "threshold", rule: &policy.Threshold{}},
}

type kind struct {
	name string
	rule policy.Rule // a pointer to an empty one
	// A general rule decides for any request, and not just for the types that it was trained for.
	general bool
}

func (k *kind) blank() policy.Rule { return reflect.New(typeOf(k.rule)).Interface().(policy.Rule) }

func typeOf(rule policy.Rule) reflect.Type { return reflect.Indirect(reflect.ValueOf(rule)).Type() }

func kindWhere(matches func(kind) bool) *kind {
	if i := slices.IndexFunc(kinds, matches); i >= 0 {
		return &kinds[i]
	}
	return nil
}

func kindNamed(name string) *kind { return kindWhere(func(k kind) bool { return k.name == name }) }

func kindOf(rule policy.Rule) *kind {
	return kindWhere(func(k kind) bool { return typeOf(k.rule) == typeOf(rule) })
}
