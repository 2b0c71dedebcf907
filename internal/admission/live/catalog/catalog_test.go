package catalog

import (
	"fmt"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/ledger"
)

func twoNodes(t *testing.T) *Catalog {
	s, err := config.Parse("cluster.yaml", []byte("nodes: [{name: node, count: 2, capacity: {cpu: 8}}]"))
	if err != nil {
		t.Fatal(err)
	}
	return New(Options{Scenario: s})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var oneCore = ledger.Amounts{"cpu": cluster.Unit}

func TestUnnamedShapesLeaveNumbersForNamedTypes(t *testing.T) {
	c := twoNodes(t)
	for i := range MaxTypes {
		must(c.Prepare("a", &Order{Demand: ledger.Amounts{"cpu": cluster.Amount(i + 1)}}))
	}
	shape, named := must(c.Prepare("a", &Order{Demand: oneCore})), must(c.Prepare("a", &Order{Type: "named", Demand: oneCore}))
	if shape.Asked.Type.Text != otherType || named.Asked.Type.Text != "named" {
		t.Fatalf("they are learned as %q and %q", shape.Asked.Type.Text, named.Asked.Type.Text)
	}
}

func TestADryRunKeepsNoNames(t *testing.T) {
	c := twoNodes(t)
	for i := range 5 {
		must(c.PrepareDryRun("a", &Order{Type: fmt.Sprint("type ", i), Customer: fmt.Sprint("customer ", i), Demand: oneCore}))
	}
	if types, customers := len(c.Types.Names()), len(c.customers); types > 1 || customers > 0 {
		t.Errorf("there are %d types and %d customers", types, customers)
	}
}

func TestANewCustomerKeepsItsNameHoweverManyCameBefore(t *testing.T) {
	c := twoNodes(t)
	for i := range maxShared + 2 {
		name := fmt.Sprint(i)
		if got := must(c.Prepare("a", &Order{Type: "vm", Customer: name, Demand: oneCore})).Asked.Customer; got == nil || got.Text != name {
			t.Fatalf("customer %s is known as %v", name, got)
		}
	}
	if len(c.customers) > maxShared {
		t.Errorf("%d names are kept", len(c.customers))
	}
}
