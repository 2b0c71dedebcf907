package policy

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Table is the Rule that looks each decision up by what every node holds.
// A type that it does not list is admitted where it fits, and is no part of the state.
type Table struct {
	Placement place.Rule `json:"placement"`
	// Types are in the order in which a state counts them; see AppendState.
	Types []TableType `json:"types"`
}

// TableType is one type's part of a Table.
type TableType struct {
	Name string `json:"name"`
	// States is the number of states in which the type fits.
	States int `json:"states"`
	// Admit is the usual answer, and Except lists the states, in sorted order, that get the other.
	Admit  bool     `json:"admit"`
	Except []string `json:"except,omitempty"`
	// Seats gives, by state, the Contents of the node to take where placement would take another.
	Seats map[string]string `json:"seats,omitempty"`
}

// New implements Rule.
func (t *Table) New() Policy {
	p := &lookingUp{table: t, nodeContents: nodeContents{placement: t.Placement, types: len(t.Types)}, columns: map[string]int{}}
	for i := range t.Types {
		p.columns[t.Types[i].Name] = i
	}
	return p
}

type lookingUp struct {
	nodeContents
	table   *Table
	columns map[string]int
	alike   []Alike
	text    []byte
}

func (p *lookingUp) Needs() Needs { return Needs{Placement: p.placement} }

func (p *lookingUp) Started(s *State, r *cluster.Request, seats []place.Seat, _ cluster.Millis) {
	if column, known := p.columns[r.Type.Text]; known {
		p.count(s.Fleet, column, seats, 1)
	}
}

func (p *lookingUp) Ended(s *State, r *cluster.Request, seats []place.Seat, _ cluster.Millis) {
	if column, known := p.columns[r.Type.Text]; known {
		p.count(s.Fleet, column, seats, -1)
	}
}

func (p *lookingUp) state(s *State) string {
	p.alike = p.alike[:0]
	for _, contents := range p.of(s.Fleet) {
		p.alike = append(p.alike, Alike{contents, 1})
	}
	p.text = AppendState(p.text[:0], p.alike)
	return string(p.text)
}

func (p *lookingUp) Place(s *State, r *cluster.Request) place.NodeID {
	if column, known := p.columns[r.Type.Text]; known && len(p.table.Types[column].Seats) > 0 {
		if wanted, listed := p.table.Types[column].Seats[p.state(s)]; listed {
			for id, contents := range p.nodes {
				if p.text = contents.appendText(p.text[:0]); string(p.text) == wanted && s.Fleet.Fits(place.NodeID(id), r) {
					return place.NodeID(id)
				}
			}
		}
	}
	return p.nodeContents.Place(s, r)
}

func (p *lookingUp) Admit(s *State, r *cluster.Request, _ []place.Seat) bool {
	column, known := p.columns[r.Type.Text]
	if !known {
		return true
	}
	row := &p.table.Types[column]
	if len(row.Except) == 0 {
		return row.Admit
	}
	_, excepted := slices.BinarySearch(row.Except, p.state(s))
	return row.Admit != excepted
}

func (p *lookingUp) WhyNot(s *State, r *cluster.Request, _ []place.Seat) string {
	return fmt.Sprintf("refused because the room is worth more than %s pays: the table says so for the state %q, with the cluster %.0f%% full",
		r.Type.Text, p.state(s), 100*s.Fleet.Fullness())
}
