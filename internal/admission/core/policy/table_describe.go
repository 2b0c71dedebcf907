package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Check implements Rule.
func (t *Table) Check(s Subject) error {
	if len(t.Types) == 0 {
		return errors.New("the table has no types")
	}
	names := make([]string, len(t.Types))
	for i := range t.Types {
		names[i] = t.Types[i].Name
		if err := t.checkType(&t.Types[i], s); err != nil {
			return fmt.Errorf("type %q: %w", names[i], err)
		}
	}
	return s.checkListed(names)
}

// checkListed says which of a rule's types is not one of the subject's, or comes twice.
func (s Subject) checkListed(names []string) error {
	unlisted := map[string]bool{}
	for i := range s.Types {
		unlisted[s.Types[i].Type.Text] = true
	}
	for _, name := range names {
		if !unlisted[name] {
			return fmt.Errorf("type %q is listed twice, or is not one that the policy was trained for", name)
		}
		delete(unlisted, name)
	}
	return nil
}

func (t *Table) checkType(row *TableType, s Subject) error {
	if len(row.Except) > row.States {
		return fmt.Errorf("it has %d exceptions among only %d states", len(row.Except), row.States)
	}
	groups := t.groups(s)
	for i, state := range row.Except {
		if _, err := parseState(state, len(t.Types), groups); err != nil {
			return err
		}
		if i > 0 && state <= row.Except[i-1] {
			return fmt.Errorf("the exceptions must be sorted, and %.60q is out of order", state)
		}
	}
	for _, state := range slices.Sorted(maps.Keys(row.Seats)) {
		if _, err := parseState(state, len(t.Types), groups); err != nil {
			return err
		}
		if _, ok := parseContents(row.Seats[state], len(t.Types), groups); !ok {
			return fmt.Errorf("the seat %.60q is not the contents of a node", row.Seats[state])
		}
	}
	return nil
}

func (t *Table) groups(s Subject) int {
	if Folds(t.Placement) {
		return len(s.Cluster.Pools)
	}
	return s.Cluster.Nodes()
}

// Describe implements Rule. What it says of free resources it works out from the states listed.
func (t *Table) Describe(s Subject) string {
	demands := make([]cluster.Vector, len(t.Types))
	for i := range s.Types {
		if column := slices.IndexFunc(t.Types, func(row TableType) bool { return row.Name == s.Types[i].Type.Text }); column >= 0 {
			demands[column] = s.Types[i].Demand
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Each decision is looked up by what every node holds. Placement is %s.\n", t.Placement)
	for i := range t.Types {
		row := &t.Types[i]
		fmt.Fprintf(&text, "  %s: %s", row.Name, t.describeType(row, s, demands))
		if len(row.Seats) > 0 {
			fmt.Fprintf(&text, "; in %d states the table picks another node than placement would", len(row.Seats))
		}
		text.WriteString(".\n")
	}
	return text.String()
}

func (t *Table) describeType(row *TableType, s Subject, demands []cluster.Vector) string {
	switch {
	case len(row.Except) == 0 && row.Admit:
		return "admitted whenever it fits"
	case len(row.Except) == 0:
		return "always refused"
	}
	capacity, groups := s.Cluster.Capacity(), t.groups(s)
	leastFree, mostFree, free := slices.Clone(capacity), make(cluster.Vector, len(capacity)), slices.Clone(capacity)
	for _, state := range row.Except {
		nodes, _ := parseState(state, len(t.Types), groups) // Check has seen it
		copy(free, capacity)
		for _, n := range nodes {
			for column, demand := range demands {
				for j, amount := range demand {
					free[j] -= amount * cluster.Amount(n.Nodes) * cluster.Amount(n.Copies[column])
				}
			}
		}
		for j := range free {
			leastFree[j], mostFree[j] = min(leastFree[j], free[j]), max(mostFree[j], free[j])
		}
	}
	count := fmt.Sprintf("%d of the %d states in which it fits", len(row.Except), row.States)
	var bounds []string
	for j, resource := range s.Cluster.Resources {
		switch {
		case row.Admit && mostFree[j] < capacity[j]:
			bounds = append(bounds, fmt.Sprintf("more than %s %s", mostFree[j], resource))
		case !row.Admit && leastFree[j] > 0:
			bounds = append(bounds, fmt.Sprintf("less than %s %s", leastFree[j], resource))
		}
	}
	usual, exception := "admitted whenever it fits and", "refused in "
	if !row.Admit {
		usual, exception = "refused whenever", "admitted in only "
	}
	if len(bounds) == 0 {
		return exception + count
	}
	return fmt.Sprintf("%s the cluster has %s free; %s%s", usual, strings.Join(bounds, " or "), exception, count)
}
