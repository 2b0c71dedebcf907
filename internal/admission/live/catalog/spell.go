package catalog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/spelling"
)

// A speller gives each type or customer one letter case: the cluster file's, or else that of its first request.
// Otherwise ACME would escape the quota, share and promise of acme.
type speller struct {
	kind   string
	listed spelling.Names
	byFold map[string]string // the listed names, whatever their hyphens and spaces
	twins  map[string]bool   // by lower case: the names that are listed in more than one letter case
	seen   map[string]string // by lower case; it needs the catalog's mutex
}

func newSpeller(kind string, listed []string) *speller {
	s := &speller{kind: kind, byFold: map[string]string{}, twins: map[string]bool{}, seen: map[string]string{}}
	for _, name := range listed {
		if s.listed.Has(name) {
			s.twins[strings.ToLower(name)] = true
		}
		s.listed.Add(name)
		s.byFold[spelling.Fold(name)] = name
	}
	return s
}

func (s *speller) spell(name string) (string, error) {
	if !s.listed.Has(name) {
		return cmp.Or(s.seen[strings.ToLower(name)], name), nil
	}
	known, err := s.listed.Resolve(s.kind, name)
	if err != nil {
		return name, failure.New(failure.Invalid, "%v", err)
	}
	return known, nil
}

// adopt is spell for a name that is in use, whose spelling then holds for those that follow.
func (s *speller) adopt(name string) string {
	known, _ := s.spell(name) // a stored name that has since become ambiguous stays as it is
	if key := strings.ToLower(known); s.seen[key] == "" && known != "" {
		remember(s.seen, key, known)
	}
	return known
}

// Spell puts a type and a customer, of which either may be empty, in the letter case by which they are known.
func (c *Catalog) Spell(typeName, customer *string) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var typeErr, customerErr error
	*typeName, typeErr = c.typeNames.spell(*typeName)
	*customer, customerErr = c.customerNames.spell(*customer)
	return cmp.Or(typeErr, customerErr)
}

// IgnoresCase reports whether every letter case of a type, and of a customer, means the same one.
// Stored requests keep the spelling that they had, so a search has to allow for the others.
func (c *Catalog) IgnoresCase(typeName, customer string) (ofType, ofCustomer bool) {
	return !c.typeNames.twins[strings.ToLower(typeName)], !c.customerNames.twins[strings.ToLower(customer)]
}

// AdoptCustomer keeps the spelling under which the ledger has a customer's usage.
func (c *Catalog) AdoptCustomer(name string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.customerNames.adopt(name)
}

// WithNearMisses points out a name that misses the cluster file's by a hyphen or a space, and so misses its terms.
func (c *Catalog) WithNearMisses(r view.Request) view.Request {
	check := func(s *speller, name string) {
		if listed, found := s.byFold[spelling.Fold(name)]; found && name != "" && !s.listed.Has(name) {
			r.Reasons = append(r.Reasons, fmt.Sprintf("the %s %s is not the cluster file's %s, whose price and terms do not apply to it",
				s.kind, spelling.Quote(name), spelling.Quote(listed)))
		}
	}
	check(c.typeNames, r.Type)
	check(c.customerNames, r.Customer)
	return r
}
