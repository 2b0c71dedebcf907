package reading

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/spelling"
)

// The labels that recorded constraints name. A pool lists its values of each with spaces between.
const (
	PartitionLabel = "partition"
	ModelLabel     = "model" // of the GPUs, so it binds only the copies that take one
	FeaturesLabel  = "features"
)

// Constrain records that the job ran on nodes whose label met an expression, such as "gpu|debug" or "(a&b)|c".
func (a *Ask) Constrain(label, expression string) {
	if expression = strings.Join(strings.Fields(expression), ""); expression != "" {
		a.Constraints = strings.TrimSpace(a.Constraints + " " + label + "=" + expression)
	}
}

// A clause is a recorded constraint in terms of one cluster: the values of the label that meet it.
type clause struct {
	label  string
	values []string
}

// clauses resolves recorded constraints. The job did run, so one that no pool meets is a gap in the cluster file.
func (b *Builder) clauses(constraints string, gaps *gapSet) (resolved []clause) {
	for constraint := range strings.FieldsSeq(constraints) {
		label, expression, _ := strings.Cut(constraint, "=")
		if label != FeaturesLabel && !b.HasLabel(label) { // the cluster file does not tell such nodes apart
			continue
		}
		values, known := b.meeting[constraint]
		if !known {
			values = b.valuesThatMeet(label, expression)
			b.meeting[constraint] = values
		}
		if values == nil {
			*gaps |= b.gap(label + " " + spelling.Quote(expression) + ", which no pool has")
			continue
		}
		resolved = append(resolved, clause{label, values})
	}
	return resolved
}

func (b *Builder) valuesThatMeet(label, expression string) (values []string) {
	for _, pool := range b.Cluster.Pools {
		value := pool.Labels[label]
		if met, _ := evaluate(expression, strings.Fields(value)); met && !strings.ContainsAny(value, ",|=") && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

// evaluate reads an expression up to its closing bracket, from left to right as Slurm does. Commas mean "and".
func evaluate(expression string, words []string) (met bool, rest string) {
	operator := byte('|')
	for rest = expression; rest != ""; {
		var operand bool
		if rest[0] == '(' || rest[0] == '[' {
			operand, rest = evaluate(rest[1:], words)
		} else {
			end := strings.IndexAny(rest+")", "&|,)]")
			name := strings.ReplaceAll(rest[:end], "=", ":") // as a label spells it
			operand, rest = slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, name) }), rest[end:]
		}
		met = operator == '|' && (met || operand) || met && operand
		if rest == "" {
			break
		}
		if operator, rest = rest[0], rest[1:]; operator == ')' || operator == ']' {
			break
		}
	}
	return met, rest
}

// selectorFor returns the set's own selector with those clauses added.
func (b *Builder) selectorFor(own *cluster.Selector, clauses []clause, takesGPU bool) *cluster.Selector {
	text := own.String()
	for _, c := range clauses {
		longer := text + "," + c.label + "=" + strings.Join(c.values, "|")
		if (takesGPU || c.label != ModelLabel) && len(longer) <= b.MaxSelectorBytes {
			text = longer
		}
	}
	selector, err := b.selector(strings.TrimPrefix(text, ","))
	if err != nil { // a label's name that no selector can hold
		return own
	}
	return selector
}
