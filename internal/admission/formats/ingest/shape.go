package ingest

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

const (
	maxTextBytes = 1024
	// maxRemembered bounds the cache of shapes, for files in which no two rows are alike.
	maxRemembered = 1 << 16
)

// A shape is what a row asks for, less its times. Equal rows share one.
type shape struct {
	request            cluster.Request
	typeName, customer string
	blanks             blanks
}

// blanks are the cells that a row leaves to its type, while no cluster says what that is.
type blanks struct {
	amounts uint32 // a bit for each resource
	count   bool
}

// named returns the request, with its names numbered as in trace.
func (s *shape) named(trace *workload.Trace) *cluster.Request {
	if request := &s.request; request.Type == nil {
		request.Type = trace.Types.Intern(s.typeName)
		if missing := len(trace.Resources) - len(request.Demand); missing > 0 { // later rows added resources
			request.Demand = append(request.Demand, make(cluster.Vector, missing)...)
		}
		if s.customer != "" {
			request.Customer = trace.Customers.Intern(s.customer)
		}
	}
	return &s.request
}

// An ask is a shape as the file gives it. A known type supplies what is left at zero.
type ask struct {
	typeName, customer, selector string
	demand                       cluster.Vector
	price                        float64
	priced                       bool
	count                        int
	patience                     cluster.Millis
	blanks                       blanks
}

// shapes makes the shapes of one trace.
type shapes struct {
	cluster   *cluster.Spec // nil when the resources are the file's
	resources []string
	largest   cluster.Vector
	types     []workload.Type
	terms     workload.Terms
	known     map[string]*workload.Type

	leavesUnpriced bool // a row that gives no price

	priced, pricedByShare bool // of any row
	hasBlanks             bool
	overridesCount        bool // a row has one copy, though its type has, or may have, more

	byCells   map[string]*shape
	demands   map[string]cluster.Vector
	selectors map[string]*cluster.Selector
	key       []byte
}

func newShapes(scenario *workload.Scenario) shapes {
	s := shapes{
		known: map[string]*workload.Type{}, byCells: map[string]*shape{},
		demands: map[string]cluster.Vector{}, selectors: map[string]*cluster.Selector{},
	}
	if scenario != nil {
		s.cluster, s.types, s.terms = scenario.Cluster, scenario.Types, scenario.Terms
		s.resources, s.largest = s.cluster.Resources, s.cluster.LargestNode()
		for i := range s.types {
			s.known[s.types[i].Name()] = &s.types[i]
		}
	}
	return s
}

// shapeOf returns the shape of a row, and calls parse only if those of its cells are new.
func (s *shapes) shapeOf(cells []string, columns []int, parse func(cells []string) (ask, error)) (*shape, error) {
	s.key = s.key[:0]
	for _, column := range columns {
		s.key = append(binary.AppendUvarint(s.key, uint64(len(cells[column]))), cells[column]...)
	}
	if made := s.byCells[string(s.key)]; made != nil {
		return made, nil
	}
	key := string(s.key)
	asked, err := parse(cells)
	if err != nil {
		return nil, err
	}
	made, err := s.newShape(asked)
	if len(s.byCells) == maxRemembered {
		clear(s.byCells)
	}
	s.byCells[key] = made
	return made, err
}

func (s *shapes) newShape(a ask) (*shape, error) {
	for _, text := range [][2]string{{"type", a.typeName}, {"customer", a.customer}, {"selector", a.selector}} {
		if err := checkText(text[0], text[1]); err != nil {
			return nil, err
		}
	}
	if strings.ContainsFunc(a.selector, unicode.IsControl) {
		return nil, fault.Usage("selector "+spelling.Quote(a.selector)+" has a control character", "take it out")
	}
	selector, err := s.selector(a.selector)
	if err != nil {
		return nil, err
	}
	request := cluster.Request{Demand: s.shared(a.demand), Count: a.count, Patience: a.patience, Selector: selector}
	known := s.known[a.typeName]
	if a.count == 1 && (known != nil && known.Request.Count > 1 || s.cluster == nil && a.typeName != "") {
		s.overridesCount = true
	}
	a.blanks.count = s.cluster == nil && a.typeName != "" && a.count == 0
	s.hasBlanks = s.hasBlanks || a.blanks != blanks{}
	if a.typeName == "" {
		a.typeName = workload.DerivedName(s.resources, request.Demand, a.count)
	} else if known != nil {
		a.price, a.priced = known.Supply(&request, a.price, a.priced)
	}
	request.Count = max(request.Count, 1)
	switch {
	case a.priced:
		request.PricePerHour, s.priced = a.price, true
	case s.cluster != nil && !s.leavesUnpriced:
		request.PricePerHour, s.pricedByShare = s.terms.PriceOfUse(request.Demand, s.largest, a.typeName, a.customer), true
	default:
		request.PricePerHour = units.NoPrice()
	}
	return &shape{request, strings.Clone(a.typeName), strings.Clone(a.customer), a.blanks}, nil
}

func checkText(field, text string) error {
	if len(text) > maxTextBytes {
		return fault.Usage(field+" "+spelling.Quote(text)+" is longer than 1,024 bytes", "shorten it")
	}
	if !utf8.ValidString(text) {
		return fault.Usage(field+" "+spelling.Quote(text)+" is not UTF-8", textfile.EncodingFix)
	}
	return nil
}

func (s *shapes) selector(text string) (*cluster.Selector, error) {
	if selector, found := s.selectors[text]; found {
		return selector, nil
	}
	text = strings.Clone(text)
	selector, err := cluster.ParseSelector(text)
	s.selectors[text] = selector
	return selector, err
}

// shared returns the one vector with those amounts.
func (s *shapes) shared(demand cluster.Vector) cluster.Vector {
	s.key = s.key[:0]
	for j, amount := range demand {
		if amount != 0 {
			s.key = binary.AppendVarint(append(s.key, byte(j)), int64(amount))
		}
	}
	vector := s.demands[string(s.key)]
	if len(vector) < len(s.resources) {
		vector = make(cluster.Vector, len(s.resources))
		copy(vector, demand)
		s.demands[string(s.key)] = vector
	}
	return vector
}
