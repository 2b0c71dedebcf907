package auto

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// hostsAndOneGiant has 400 pools of one node, ever fuller, in racks of 20 and two zones, and then one far larger node.
func hostsAndOneGiant() *present {
	p := &present{spec: &cluster.Spec{Resources: []string{"cpu"}}}
	for i := range 401 {
		labels := map[string]string{"host": fmt.Sprint(i), "rack": fmt.Sprint(i / 20), "zone": fmt.Sprint(i / 200)}
		capacity := cluster.Vector{24*cluster.Unit + cluster.Amount(i)}
		p.spec.Pools = append(p.spec.Pools, cluster.Pool{Name: fmt.Sprint(i), Count: 1, Capacity: capacity, Labels: labels})
		p.ids, p.usage = append(p.ids, place.NodeID(i)), append(p.usage, float64(i)/400)
	}
	p.spec.Pools[400].Capacity[0] *= 8
	return p
}

func TestASampleSpansSmallPoolsAndKeepsEachSize(t *testing.T) {
	p := hostsAndOneGiant()
	s := p.sample(0.1)
	if s.spec.Nodes() != 41 || !slices.Equal(s.spec.LargestNode(), p.spec.LargestNode()) {
		t.Fatalf("it has %d nodes, of up to %v", s.spec.Nodes(), s.spec.LargestNode())
	}
	fleet, usage := place.New(s.spec, place.MostUtilised), 0.0
	for host, id := range s.ids[:400] {
		if id == place.None {
			continue
		}
		usage += p.usage[host] / 40
		if got := fleet.Pool(id).Labels["host"]; got != fmt.Sprint(host) {
			t.Errorf("node %d became host %s", host, got)
		}
	}
	if math.Abs(usage-0.5) > 0.01 {
		t.Errorf("its hosts are %v full, and the real ones half", usage)
	}
}

func TestEverySelectorKeepsNodesInASample(t *testing.T) {
	s := hostsAndOneGiant().sample(0.1)
	accepted := func(text string) (pools []int) {
		selector, _ := cluster.ParseSelector(text)
		r := &cluster.Request{Selector: selector}
		s.adapt(r)
		for i, pool := range s.spec.Pools {
			if r.Selector.Matches(pool.Labels) {
				pools = append(pools, i)
			}
		}
		return pools
	}
	hostsOf := make([]int, 40)
	for host := range 400 {
		pools := accepted(fmt.Sprint("host=", host))
		if len(pools) != 1 {
			t.Fatalf("host %d has the stand-ins %v", host, pools)
		}
		hostsOf[pools[0]]++
	}
	if slices.Min(hostsOf) != 10 || slices.Max(hostsOf) != 10 {
		t.Errorf("the nodes stand in for %v hosts", hostsOf)
	}
	for text, want := range map[string]int{"rack=3": 2, "zone=1": 20, "host!=-1": 41, "host=-1": 0, "": 41} {
		if got := accepted(text); len(got) != want {
			t.Errorf("%q accepts %v, want %d", text, got, want)
		}
	}
}
