package reading

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// A speller gives each type or customer one spelling: the cluster file's, or else the first that the trace has.
type speller struct {
	kind   string
	names  spelling.Names
	notice string // of the first name that it has changed
}

func (s *shapes) learnSpellings(scenario *workload.Scenario) {
	s.typeNames.kind, s.customerNames.kind = "type", "customer"
	for i := range scenario.Types {
		s.typeNames.names.Add(scenario.Types[i].Name())
	}
	for _, name := range scenario.Customers() {
		s.customerNames.names.Add(name)
	}
}

// Spell puts a row's type and customer in their one letter case. Without a cluster file they stay as they are,
// since it may list two that differ only in case.
func (s *shapes) Spell(a *Ask) error {
	if s.Cluster == nil {
		return nil
	}
	return cmp.Or(s.typeNames.spell(&a.TypeName), s.customerNames.spell(&a.Customer))
}

func (s *speller) spell(name *string) error {
	if !s.names.Has(*name) {
		s.names.Add(strings.Clone(*name))
		return nil
	}
	known, err := s.names.Resolve(s.kind, *name)
	if err != nil {
		return fault.Usage(err.Error(), "")
	}
	if known != *name && s.notice == "" {
		s.notice = fmt.Sprintf("read the %s %s as %s; to keep apart names that differ only in letter case, list each in the cluster file",
			s.kind, spelling.Quote(*name), spelling.Quote(known))
	}
	*name = known
	return nil
}

func (b *Builder) noteSpellings() {
	for _, notice := range []string{b.typeNames.notice, b.customerNames.notice} {
		if notice != "" {
			b.Notice(notice)
		}
	}
}
