package export

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Variable is an input that the other scheduler supplies.
type Variable struct {
	Name string `json:"name"`
	Type string `json:"type"` // as CEL spells it
	// Keys are those that a map must have, and Length the entries that a list must have.
	Keys    []string `json:"keys,omitempty"`
	Length  int      `json:"length,omitempty"`
	Meaning string   `json:"meaning"`
}

const (
	double = "double"
	byName = "map(string, double)"
)

var (
	requestType   = Variable{Name: "request_type", Type: "string", Meaning: "The name of the request's type."}
	pricePerHour  = Variable{Name: "price_per_hour", Type: double, Meaning: "What one copy of the request pays an hour."}
	copies        = Variable{Name: "copies", Type: double, Meaning: "The request's number of copies: 1 unless it is a gang."}
	demand        = Variable{Name: "demand", Type: byName, Meaning: "By resource, what one copy asks for, in the cluster file's units."}
	declaredPower = Variable{Name: "declared_power", Type: double,
		Meaning: "The request's declared lifetime in hours, to the power of the stay exponent; 0 if it declares none."}

	capacity = Variable{Name: "capacity", Type: byName, Meaning: "By resource, the sum of the capacity of the nodes that take requests."}
	free     = Variable{Name: "free", Type: byName, Meaning: "By resource, the sum of capacity less use over the nodes that take requests."}
	fullness = Variable{Name: "fullness", Type: double,
		Meaning: "Total use over total capacity of the nodes that take requests, for the resource where that is highest."}
	running = Variable{Name: "running", Type: byName, Meaning: "By type, the number of requests that run; a gang counts once."}
	booked  = Variable{Name: "booked", Type: byName,
		Meaning: "By resource, the sum over all running copies of demand times their type's listed lifetime in hours (0 if not listed)."}
	slots = Variable{Name: "slots", Type: byName,
		Meaning: "By shape, the sum over the nodes that take requests of how many more copies each could hold. Selectors are ignored. " +
			"A share of a device needs room on one device, and a demand of 1 or more needs empty ones."}
	nodeUsage = Variable{Name: "node_usage", Type: "list(double)",
		Meaning: "The utilisations of the nodes that take requests, lowest first, and then 1.0 where they run out. " +
			"A node's is the largest share in use of any of its resources."}
)

// after returns the variable as it would be with the request admitted.
func (v Variable) after() Variable {
	return Variable{Name: v.Name + "_after", Type: v.Type, Meaning: "With the request on the nodes that placement chose for it: " + v.Meaning}
}

// A writer notes which variables an expression reads.
type writer struct {
	Rule
	resources []string
}

func (w *writer) declare(v Variable) *Variable {
	at, found := slices.BinarySearchFunc(w.Variables, v.Name, func(v Variable, name string) int { return cmp.Compare(v.Name, name) })
	if !found {
		w.Variables = slices.Insert(w.Variables, at, v)
	}
	return &w.Variables[at]
}

func (w *writer) read(v Variable) string { return w.declare(v).Name }

func (w *writer) readKey(v Variable, key string) string {
	declared := w.declare(v)
	if at, found := slices.BinarySearch(declared.Keys, key); !found {
		declared.Keys = slices.Insert(declared.Keys, at, key)
	}
	return v.Name + "[" + quote(key) + "]"
}

// readRank counts from 1.
func (w *writer) readRank(v Variable, rank int) string {
	declared := w.declare(v)
	declared.Length = max(declared.Length, rank)
	return v.Name + "[" + strconv.Itoa(rank-1) + "]"
}

func (w *writer) noteShape(name string, demand cluster.Vector) {
	if w.Shapes == nil {
		w.Shapes = map[string]map[string]float64{}
	}
	w.Shapes[name] = map[string]float64{}
	for j, amount := range demand {
		w.Shapes[name][w.resources[j]] = amount.Float()
	}
}
