package cluster_test

import (
	"math/big"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/testrun"
)

func TestAmountsPrintExactly(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		amount := rapid.Int64Range(-int64(cluster.MaxTotal), int64(cluster.MaxTotal)).Draw(t, "amount")
		text := cluster.Amount(amount).String()
		if read, ok := new(big.Rat).SetString(text); !ok || read.Cmp(big.NewRat(amount, int64(cluster.Unit))) != 0 {
			t.Fatalf("%d prints as %s", amount, text)
		}
	})
}

func TestSelectors(t *testing.T) {
	labels := map[string]string{"zone": "a", "model": "V100", "spare": ""}
	for text, want := range map[string]bool{
		"": true, " , ": true, "zone=a": true, " zone = b | a , model=V100": true, "spare=": true,
		"zone=b": false, "zone=a,model=A100": false, "rack=": false, "Zone=a": false,
		"zone!=a": false, "zone != b|c": true, "zone!=b|a": false, "rack!=1": true, "zone=a,model!=V100": false,
	} {
		if selector, err := cluster.ParseSelector(text); err != nil || selector.Matches(labels) != want {
			t.Errorf("%q: want a match to be %v; error %v", text, want, err)
		}
	}
	for _, text := range []string{"zone", "=a", "zone! =a", "zone!!=a", "!=a", "zone==a", "zone in (a,b)", "zone=a;model=V100"} {
		if _, err := cluster.ParseSelector(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParseSelector(f *testing.F) {
	f.Add("zone=a, model=V100|A100")
	f.Add("a! =|,")
	f.Fuzz(func(t *testing.T, text string) {
		selector, err := cluster.ParseSelector(text)
		if err != nil {
			return
		}
		if again, err := cluster.ParseSelector(selector.String()); err != nil || !reflect.DeepEqual(again, selector) {
			t.Errorf("%q prints as %q, which reads as %q (%v)", text, selector, again, err)
		}
	})
}

func TestScaledKeepsEveryPool(t *testing.T) {
	spec := &cluster.Spec{Resources: []string{"cpu"}, Pools: []cluster.Pool{
		{Name: "small", Count: 30, Capacity: cluster.Vector{2}},
		{Name: "large", Count: 1, Capacity: cluster.Vector{8}, NodeNames: []string{"hulk"}},
	}}
	scaled := spec.Scaled(0.1)
	if scaled.Nodes() != 4 || scaled.Capacity()[0] != 14 || scaled.LargestNode()[0] != 8 || spec.Nodes() != 31 {
		t.Errorf("scaled %v to %v", spec, scaled)
	}
	if a, b := scaled.Pools[0].NodeName(2), scaled.Pools[1].NodeName(0); a != "small-2" || b != "hulk" {
		t.Errorf("nodes are called %s and %s", a, b)
	}
}
