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

func TestTheNamesOfUsersAndJobsTakeBoundedMemory(t *testing.T) {
	c := twoNodes(t)
	for i := range maxShared + 2 {
		o := Order{Type: "vm", User: fmt.Sprint("u", i), JobName: fmt.Sprint("j", i), SpreadGroup: fmt.Sprint("g", i), Demand: oneCore}
		r := must(c.Prepare("a", &o)).Asked
		if r.User.Text != o.User || r.JobName.Text != o.JobName || r.SpreadGroup.Text != o.SpreadGroup {
			t.Fatalf("%+v is known as %+v", o, r)
		}
	}
	if len(c.names) > maxShared || len(c.requests) > maxShared {
		t.Errorf("%d names and %d requests are kept", len(c.names), len(c.requests))
	}
}

func TestAnOrderOverrulesItsTypeEvenWithFalseOrZero(t *testing.T) {
	s := must(config.Parse("cluster.yaml", []byte("{nodes: [{name: n, count: 2, capacity: {cpu: 8}}], types: [{name: spot, demand: {cpu: 1}}]}")))
	s.Types[0].Request.Evictable, s.Types[0].Request.PriorityTier, s.Types[0].Request.SpreadGroup = true, -1, NameOf("all")
	c := New(Options{Scenario: s})
	if r := must(c.Prepare("a", &Order{Type: "spot"})).Asked; !r.Evictable || r.PriorityTier != -1 || TextOf(r.SpreadGroup) != "all" {
		t.Errorf("the type supplied %+v", r)
	}
	own := Order{Type: "spot", Evictable: new(false), PriorityTier: new(int32(0)), SpreadGroup: "own"}
	if r := must(c.Prepare("a", &own)).Asked; r.Evictable || r.PriorityTier != 0 || TextOf(r.SpreadGroup) != "own" {
		t.Errorf("the order became %+v", r)
	}
}

func TestEachFieldOfAnOrderChangesItsDigest(t *testing.T) {
	seen := map[int64]bool{}
	for i, o := range []Order{
		{}, {Spread: "a"}, {SpreadGroup: "a"}, {User: "a"}, {JobName: "a"}, {Customer: "a"},
		{Evictable: new(true)}, {Evictable: new(false)}, {PriorityTier: new(int32(0))}, {PriorityTier: new(int32(1))},
	} {
		if seen[o.Digest()] {
			t.Errorf("order %d passes for an earlier one", i)
		}
		seen[o.Digest()] = true
	}
}
