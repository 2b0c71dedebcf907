package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/live/view"
)

// browse times the dashboard's calls on a service with a long queue, and how long they hold up decisions.
func (b *bench) browse() {
	const nodes, customers = 1000, 200
	file := filepath.Join(b.dir, "queue.yaml")
	kit.Check(os.WriteFile(file, fmt.Appendf(nil, "nodes: [{name: node, count: %d, capacity: {cpu: 8}}]\n", nodes), 0o600))
	s := launch(usherRole, append([]string{"serve", "--cluster", file, "--listen", "127.0.0.1:0", "--policy", "admit-all"}, b.ledgerFlags()...)...)
	defer func() { s.stop() }()
	orders := make([]call, nodes+*waiting)
	for i := range orders {
		orders[i] = call{http.MethodPut, fmt.Sprint("/v1/requests/job-", i), fmt.Sprintf(
			`{"demand":{"cpu":8},"customer":"team-%d","declared_lifetime":"%dh","patience":"forever"}`, i%customers, 1+i%24)}
	}
	send(s, orders)
	if got := s.status().Waiting; got != *waiting {
		kit.Check(fmt.Errorf("%d requests wait, not %d", got, *waiting))
	}

	views := [][2]string{
		{"The queue's first page", "queue"},
		{"Its last page", fmt.Sprint("queue?offset=", *waiting-50)},
		{"One customer's queue", "queue?customer=team-7"},
		{"One waiting request", fmt.Sprint("lookup?id=job-", *waiting)},
		{"All customers", "customers"},
		{"One customer", "customer?name=team-7"},
		{"What runs on a node", "search?status=admitted&node=node-7"},
		{"A search that finds nothing", "search?text=nothing"},
	}
	kit.Header("While another caller asks for", "Its answer (ms)", "Decisions: median (ms)", "99th percentile (ms)", "Longest (ms)")
	answers, decisions := make([][]float64, len(views)+1), make([][]float64, len(views)+1)
	for range *rounds {
		decisions[0] = append(decisions[0], decideDuring(s, func() { time.Sleep(turnTime) })...)
		for i, v := range views {
			decisions[i+1] = append(decisions[i+1], decideDuring(s, func() { answers[i+1] = append(answers[i+1], askForATurn(s, v[1])) })...)
		}
	}
	printDecisions("Nothing", "", decisions[0])
	for i, v := range views {
		printDecisions(v[0], spread("%.1f", answers[i+1]), decisions[i+1])
	}

	// After a restart no plan of starts exists, so the first look at the queue has to make one.
	for _, v := range [][2]string{{"The queue, with no plan made yet", "queue"}, {"GET /v1/requests/{id}, likewise", fmt.Sprint("requests/job-", *waiting)}} {
		s.stop()
		s = launch(usherRole, s.cmd.Args[1:]...)
		time.Sleep(4 * turnTime) // it reads its history in the background
		var took float64
		millis := decideDuring(s, func() { took = timeCall(s, http.MethodGet, "/v1/"+v[1], "") })
		printDecisions(v[0], fmt.Sprintf("%.0f", took), millis)
	}
	var page view.QueuePage
	kit.Check(json.Unmarshal(s.call(http.MethodGet, "/v1/queue", ""), &page))
	fmt.Fprintf(os.Stdout, "\n%d requests wait, and a page has %d.\n", page.Total, len(page.Requests))
}

const turnTime = 400 * time.Millisecond

// askForATurn repeats a call with no pause, and returns the median time of an answer.
func askForATurn(s *server, route string) float64 {
	var millis []float64
	for began := time.Now(); time.Since(began) < turnTime; {
		millis = append(millis, timeCall(s, http.MethodGet, "/v1/"+route, ""))
	}
	return quantile(0.5, millis)
}

// decideDuring has one order after another decided and stored while work runs, and returns the time of each.
// They have no patience, so the queue stays as it is.
func decideDuring(s *server, work func()) (millis []float64) {
	done := make(chan struct{})
	go func() {
		work()
		close(done)
	}()
	for {
		path := fmt.Sprint("/v1/requests/probe-", time.Now().UnixNano())
		millis = append(millis, timeCall(s, http.MethodPut, path, `{"demand":{"cpu":8}}`))
		select {
		case <-done:
			return millis
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func timeCall(s *server, method, path, body string) (millis float64) {
	began := time.Now()
	s.call(method, path, body)
	return 1000 * time.Since(began).Seconds()
}

func printDecisions(name, answer string, millis []float64) {
	kit.Row("%s | %s | %.1f | %.1f | %.0f", name, answer, quantile(0.5, millis), quantile(0.99, millis), slices.Max(millis))
}
