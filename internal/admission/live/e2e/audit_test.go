package e2e

import (
	"maps"
	"net/http"
	"sync"
)

// audit checks that the service agrees with all that it has told the clients, and that no node is overfilled.
func (l *load) audit(r *replica) {
	l.t.Helper()
	var clients sync.WaitGroup
	for _, c := range l.clients {
		clients.Go(func() { c.audit(r) })
	}
	clients.Wait()

	used := map[string]int{}
	for _, running := range l.compareListing(r, "admitted") {
		for _, node := range running.Nodes {
			used[node] += running.Demand.CPU
		}
	}
	var reply struct {
		Nodes []struct {
			Name string
			Used struct{ CPU int }
		}
	}
	if status := call(http.MethodGet, r.url+"/v1/nodes", "", &reply); len(reply.Nodes) != loadNodes {
		l.t.Errorf("listing nodes: %d %+v", status, reply)
	}
	for _, node := range reply.Nodes {
		if sum := used[node.Name]; sum > loadCPU || sum != node.Used.CPU {
			l.t.Errorf("the requests on %s take %d cpu of %d, and the service says %d", node.Name, sum, loadCPU, node.Used.CPU)
		}
	}
	if l.t.Failed() {
		l.t.FailNow()
	}
}

// audit asks after each request called on since the last audit, and so settles the unknown outcomes.
func (c *loadClient) audit(r *replica) {
	for id := range c.touched {
		var found request
		status := call(http.MethodGet, r.url+"/v1/requests/"+id, "", &found)
		told, wasTold := c.told[id]
		explains := c.doubts[id]
		switch {
		case status == http.StatusNotFound && !wasTold:
		case status == http.StatusOK && found.equal(told):
			if explains != nil {
				c.learn(found)
			}
		case status == http.StatusOK && explains != nil && explains(found):
			c.storedUnanswered.Add(1)
			c.learn(found)
		default:
			c.t.Errorf("%s was acknowledged as %+v, but is now %d %+v", id, told, status, found)
		}
	}
	clear(c.touched)
	clear(c.doubts)
}

// compareListing checks that the requests with a status ("" for any) are exactly those that the clients know, and returns them.
func (l *load) compareListing(r *replica, status string) (listed []request) {
	l.t.Helper()
	want := map[string]request{}
	for _, c := range l.clients {
		if status == "" {
			maps.Copy(want, c.told)
		}
		for _, id := range c.running {
			want[id] = c.told[id]
		}
	}
	first := r.url + "/v1/requests?limit=10000"
	if status != "" {
		first += "&status=" + status
	}
	for url := first; ; {
		var page struct {
			Requests []request
			Next     string
		}
		if code := call(http.MethodGet, url, "", &page); code != http.StatusOK {
			l.t.Fatalf("GET %s: %d", url, code)
		}
		listed, url = append(listed, page.Requests...), first+"&after="+page.Next
		if page.Next == "" {
			break
		}
	}
	for _, found := range listed {
		if !found.equal(want[found.ID]) {
			l.t.Fatalf("%+v is listed, but was acknowledged as %+v", found, want[found.ID])
		}
		delete(want, found.ID)
	}
	if len(want) > 0 {
		l.t.Fatalf("acknowledged but not listed: %+v", want)
	}
	return listed
}
