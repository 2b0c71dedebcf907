package export

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/core/policy"
)

// ofType returns the conditions, and one more that binds one type alone.
func (w *writer) ofType(conditions []string, name, condition string) []string {
	if condition == "true" {
		return conditions
	}
	other := w.read(requestType) + " != " + quote(name)
	if condition == "false" {
		return append(conditions, other)
	}
	return append(conditions, "("+other+" || "+condition+")")
}

func (w *writer) threshold(t *policy.Threshold) string {
	var conditions []string
	for _, row := range t.Types {
		condition := "false"
		if row.Below > 0 {
			condition = w.readRank(nodeUsage, t.Rank) + " < " + number(row.Below)
		}
		conditions = w.ofType(conditions, row.Name, condition)
	}
	return allOf(conditions)
}

func (w *writer) tree(t *policy.Tree) string {
	var conditions []string
	for _, name := range slices.Sorted(maps.Keys(t.Types)) {
		conditions = w.ofType(conditions, name, w.branch(t, t.Types[name], "\n  "))
	}
	return allOf(conditions)
}

func (w *writer) branch(t *policy.Tree, b *policy.Branch, newLine string) string {
	if b.Measure == "" {
		return strconv.FormatBool(!b.Refuse)
	}
	value := w.measure(t, b.Measure, Variable.after)
	if b.Taken {
		value = w.measure(t, b.Measure, func(v Variable) Variable { return v }) + " - " + value
	}
	switch then, otherwise := w.branch(t, b.Then, newLine+"  "), w.branch(t, b.Else, newLine+"  "); {
	case then == "true" && otherwise == "false":
		return value + " <= " + number(b.Limit())
	case then == "false" && otherwise == "true":
		return value + " > " + number(b.Limit())
	default:
		return fmt.Sprintf("(%s <= %s%s? %s%s: %s)", value, number(b.Limit()), newLine, then, newLine, otherwise)
	}
}

func (w *writer) measure(t *policy.Tree, m policy.Measure, when func(Variable) Variable) string {
	switch kind, subject := m.Parts(); kind {
	case policy.Running:
		return w.readKey(when(running), subject)
	case policy.Free:
		return w.readKey(when(free), subject)
	case policy.Booked:
		w.LifetimeHours = t.LifetimeHours
		return w.readKey(when(booked), subject)
	case policy.Slots:
		w.noteShape(subject, t.Shapes[subject])
		return w.readKey(when(slots), subject)
	case policy.NodeUsage:
		rank, _ := strconv.Atoi(subject) // the rule has been checked
		return w.readRank(when(nodeUsage), rank)
	default:
		return w.read(when(fullness))
	}
}
