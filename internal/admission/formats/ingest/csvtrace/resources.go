package csvtrace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// fileResources picks the resources where no cluster names them: those in --map and the
// usual ones or, with no --map, any other column that holds only amounts.
func (b *binder) fileResources() []string {
	var resources []string
	for _, e := range b.In.Mapping {
		if spelling.Index(Fields, e.Field) < 0 {
			if closest := spelling.Closest(Fields, e.Field); closest != "" && closest != "set" { // too many short names resemble that one
				b.fail("--map cannot set "+spelling.Quote(e.Field)+" here", fmt.Sprintf("did you mean %q? If it is a resource, give a --cluster that has it", closest))
			}
			resources = append(resources, e.Field)
			b.bind(e.Field)
		}
	}
	for i, heading := range b.Header {
		name, _ := delimited.CutBracket(heading)
		if b.used[i] || name == "" || spelling.Index(Fields, name) >= 0 || spelling.Index(resources, name) >= 0 {
			continue
		}
		if usual := spelling.Index(usualResources, name); usual >= 0 {
			resources = append(resources, usualResources[usual])
		} else if len(b.In.Mapping) == 0 && len(resources) <= cluster.MaxResources && b.holdsAmounts(name, i) {
			resources = append(resources, name)
		}
	}
	if len(resources) > cluster.MaxResources {
		b.fail(fmt.Sprintf("over %d columns look like resources", cluster.MaxResources), "choose some with --cluster or --map")
		return nil
	}
	// Types are named for their demand, and the order of the columns should not rename them.
	place := func(name string) int { return slices.Index(slices.Concat(usualResources, []string{name}), name) }
	slices.SortStableFunc(resources, func(x, y string) int { return place(x) - place(y) })
	return resources
}

func (b *binder) holdsAmounts(resource string, index int) bool {
	seen := map[string]bool{"": true}
	for _, cells := range b.sample {
		if text := cells[index]; !seen[text] {
			seen[text] = true
			plain, _ := cmp.Or(notation.MarkOf(text), notation.Point).Plain(text, "") // on a fault it is empty, and no amount
			if _, err := units.Amount(resource, plain, units.Up); err != nil {
				return false
			}
		}
	}
	return len(seen) > 1
}

// noteGuessedResources names the columns that are resources only because they hold numbers.
func (r *reader) noteGuessedResources(b *binder) {
	guessed := slices.DeleteFunc(slices.Clone(r.trace.Resources), func(name string) bool {
		return slices.Contains(usualResources, name) || b.In.Mapping.Source(name) != ""
	})
	if len(guessed) > 0 {
		parts := []string{"read as resources: " + spelling.List(guessed), "choose others with --cluster"}
		r.trace.Notice(strings.Join(append(parts, r.likelyFields(b, guessed)...), "; "))
	}
}
