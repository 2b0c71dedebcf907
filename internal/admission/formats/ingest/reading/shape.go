package reading

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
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
	// MaxTextBytes bounds an id or a name.
	MaxTextBytes = 1024
	// maxSelectorBytes is more, since a selector may list the features of many kinds of node.
	maxSelectorBytes = 64 << 10
	// maxRemembered bounds the cache of shapes, for files in which no two rows are alike.
	maxRemembered = 1 << 16
)

// A Shape is what a row asks for, less its times. Equal rows share one.
type Shape struct {
	TypeName, Customer string
	derived            bool // the type is named for the demand
	sets               []set
	ran                bool
	gaps               gapSet
	request            cluster.Request // complete once it has a Type
}

type set struct {
	cluster.Set
	constraints   string
	pricedByShare bool
	blanks        Blanks
}

// Copies returns how many copies the shape has, over all its sets.
func (s *Shape) Copies() (copies int) {
	for _, set := range s.sets {
		copies += set.Count
	}
	return copies
}

// Demand returns that of a copy of the first set. Equal demands share their vector.
func (s *Shape) Demand() cluster.Vector { return s.sets[0].Demand }

// PricedAt returns a copy of s in which each copy has that price.
func (s *Shape) PricedAt(pricePerHour float64) *Shape {
	priced := *s
	priced.sets = slices.Clone(s.sets)
	for i := range priced.sets {
		priced.sets[i].PricePerHour, priced.sets[i].pricedByShare = pricePerHour, false
	}
	return &priced
}

// Blanks are the cells that a row leaves to its type, while no cluster says what that is.
type Blanks struct {
	Amounts                        uint32 // a bit for each resource
	Count, Evictable, PriorityTier bool
}

// Unresolved is what a set says that only a cluster file can turn into a request.
type Unresolved struct {
	Blanks
	Constraints string
	Ran         bool
}

// Unresolved returns what the k-th set leaves to a cluster file.
func (s *Shape) Unresolved(k int) Unresolved {
	return Unresolved{s.sets[k].blanks, s.sets[k].constraints, s.ran}
}

// requestOf completes a shape's request, with its names numbered as in trace.
func (b *Builder) requestOf(s *Shape, trace *workload.Trace) *cluster.Request {
	if s.request.Type != nil {
		return &s.request
	}
	s.request.Type = trace.Types.Intern(s.TypeName)
	if s.Customer != "" {
		s.request.Customer = trace.Customers.Intern(s.Customer)
	}
	if s.ran && s.Copies() == 1 {
		s.request.Spread = ""
	}
	if s.ran && b.Cluster != nil {
		b.fit(s)
	}
	sets := make([]cluster.Set, len(s.sets))
	for k, set := range s.sets {
		sets[k] = set.Set
		sets[k].Demand = b.shared(set.Demand) // later rows may have added resources
	}
	s.request.Divide(sets)
	return &s.request
}

// AllTotals is the Totals of a job that gives every amount for all its copies together.
const AllTotals = math.MaxUint32

// An Ask is a shape as the file gives it. A known type supplies what is left at zero.
type Ask struct {
	TypeName, Customer, Selector, Spread string
	Demand                               cluster.Vector
	Totals                               uint32 // a bit for each resource whose Demand is that of all the copies together
	Price                                float64
	Priced, Fastest                      bool
	Count                                int
	Patience                             cluster.Millis
	Evictable                            *bool  // nil where the row does not say
	PriorityTier                         *int32 // likewise
	Blanks                               Blanks
	// Ran says that a scheduler ran the job on this cluster, so that it must fit; Constrain says where.
	Ran         bool
	Constraints string
}

// shapes makes the shapes of one trace.
type shapes struct {
	Cluster   *cluster.Spec // nil when the resources are the file's
	Resources []string
	largest   cluster.Vector
	Types     []workload.Type
	terms     workload.Terms
	Known     map[string]*workload.Type

	typeNames, customerNames speller

	LeavesUnpriced   bool // a row that gives no price
	MaxSelectorBytes int  // of the selectors that recorded constraints become

	priced, pricedByShare bool // of any row
	unresolved            bool
	overrides             map[string]bool // as in Summary

	byCells   map[string]*Shape
	joined    map[[2]*Shape]*Shape
	demands   map[string]cluster.Vector
	selectors map[string]*cluster.Selector
	key       []byte
}

func newShapes(scenario *workload.Scenario) shapes {
	s := shapes{
		Known: map[string]*workload.Type{}, byCells: map[string]*Shape{}, joined: map[[2]*Shape]*Shape{},
		MaxSelectorBytes: maxSelectorBytes, overrides: map[string]bool{},
		demands: map[string]cluster.Vector{}, selectors: map[string]*cluster.Selector{},
	}
	if scenario != nil {
		s.Cluster, s.Types, s.terms = scenario.Cluster, scenario.Types, scenario.Terms
		s.Resources, s.largest = s.Cluster.Resources, s.Cluster.LargestNode()
		for i := range s.Types {
			s.Known[s.Types[i].Name()] = &s.Types[i]
		}
		s.learnSpellings(scenario)
	}
	return s
}

// ShapeOf returns the shape of a row, and calls parse only if those of its cells are new.
func (s *shapes) ShapeOf(cells []string, columns []int, parse func(cells []string) (Ask, error)) (*Shape, error) {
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
	made, err := s.NewShape(asked)
	if len(s.byCells) == maxRemembered {
		clear(s.byCells)
	}
	s.byCells[key] = made
	return made, err
}

// NewShape returns the shape that a row asks for.
func (s *shapes) NewShape(a Ask) (shape *Shape, err error) {
	err = cmp.Or(checkText("type", a.TypeName, MaxTextBytes), checkText("customer", a.Customer, MaxTextBytes),
		checkText("spread", a.Spread, MaxTextBytes), checkText("selector", a.Selector, maxSelectorBytes),
		checkText("constraints", a.Constraints, maxSelectorBytes), s.Spell(&a))
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(a.Selector, unicode.IsControl) {
		return nil, fault.Usage("selector "+spelling.Quote(a.Selector)+" has a control character", "take it out")
	}
	for _, part := range splitTotals(a, s.Resources) {
		next, err := s.newSet(part)
		if err == nil && shape != nil {
			next, err = s.Join(shape, next)
		}
		if err != nil {
			return nil, err
		}
		shape = next
	}
	return shape, nil
}

// newSet returns a shape of one set.
func (s *shapes) newSet(a Ask) (*Shape, error) {
	selector, err := s.selector(a.Selector)
	if err != nil {
		return nil, err
	}
	shape := &Shape{TypeName: strings.Clone(a.TypeName), Customer: strings.Clone(a.Customer), derived: a.TypeName == "", ran: a.Ran}
	request := &shape.request
	*request = cluster.Request{
		Demand: s.shared(a.Demand), Count: a.Count, Patience: a.Patience, Selector: selector, Spread: strings.Clone(a.Spread), Fastest: a.Fastest,
	}
	known := s.Known[a.TypeName]
	s.noteDefaults(&a, known)
	s.unresolved = s.unresolved || s.Cluster == nil && (a.Blanks != Blanks{} || a.Ran)
	if shape.derived {
		shape.TypeName = workload.DerivedName(s.Resources, request.Demand, a.Count)
	} else if known != nil {
		a.Price, a.Priced = known.Supply(request, a.Price, a.Priced)
	}
	if a.Evictable != nil {
		request.Evictable = *a.Evictable
	}
	if a.PriorityTier != nil {
		request.PriorityTier = *a.PriorityTier
	}
	only := set{constraints: strings.Clone(a.Constraints), blanks: a.Blanks}
	only.Demand, only.Count, only.Selector = request.Demand, max(request.Count, 1), request.Selector
	switch {
	case a.Priced:
		only.PricePerHour, s.priced = a.Price, true
	case s.Cluster != nil && !s.LeavesUnpriced:
		only.PricePerHour, only.pricedByShare, s.pricedByShare = s.priceOfUse(request.Demand, shape), true, true
	default:
		only.PricePerHour = units.NoPrice()
	}
	shape.sets = []set{only}
	return shape, nil
}

// noteDefaults keeps what a writer needs to say the same again: the cells that a row leaves to a type which is not
// known yet, and the columns in which it states a value that its type differs from, or may.
func (s *shapes) noteDefaults(a *Ask, known *workload.Type) {
	unknown := s.Cluster == nil && a.TypeName != ""
	a.Blanks.Count = unknown && a.Count == 0
	a.Blanks.Evictable = unknown && a.Evictable == nil
	a.Blanks.PriorityTier = unknown && a.PriorityTier == nil
	if a.Count == 1 && (unknown || known != nil && known.Request.Count > 1) {
		s.overrides["count"] = true
	}
	if a.Evictable != nil && (unknown || known != nil && known.Request.Evictable) {
		s.overrides["evictable"] = true
	}
	if a.PriorityTier != nil && (unknown || known != nil && known.Request.PriorityTier != 0) {
		s.overrides["priority_tier"] = true
	}
}

func (s *shapes) priceOfUse(demand cluster.Vector, shape *Shape) float64 {
	return s.terms.PriceOfUse(demand, s.largest, shape.TypeName, shape.Customer)
}

func checkText(field, text string, maxBytes int) error {
	if len(text) > maxBytes {
		return fault.Usage(fmt.Sprintf("%s %s is longer than %d KiB", field, spelling.Quote(text), maxBytes>>10), "shorten it")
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
	if len(vector) < len(s.Resources) {
		vector = make(cluster.Vector, len(s.Resources))
		copy(vector, demand)
		s.demands[string(s.key)] = vector
	}
	return vector
}
