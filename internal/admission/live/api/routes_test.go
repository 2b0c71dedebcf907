package api

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/view"
)

const small = `{"type": "small"}`

func TestARequestFromOrderToRelease(t *testing.T) {
	r := startReplica(t)
	r.call("PUT /v1/requests/a?dry_run=true", small).is(200, `"admitted"`)
	r.call("PUT /v1/requests/a?dry_run", small).is(200, `"admitted"`)
	r.call("PUT /v1/requests/a?dry_run=", small).is(422, "dry_run")
	r.call("PUT /v1/requests/a?dryrun=true", small).is(422, "dryrun")
	r.call("GET /v1/requests/a", "").is(404)

	first := r.call("PUT /v1/requests/a", small).is(200, `"id":"a","status":"admitted","nodes":["node-0"]`)
	r.call("PUT /v1/requests/a", small, "Content-Type: application/x-www-form-urlencoded").is(200, first.body)
	r.call("PUT /v1/requests/a", `{"type": "small", "count": 2}`).is(409)
	r.call("PATCH /v1/requests/a", `{"demand": {"cpu": "1500m", "memory": "512Mi"}}`).is(200)
	r.call("PATCH /v1/requests/a", `{"demand": {"cpu": 5}}`).is(409)
	r.call("GET /v1/nodes/node-0", "").is(200, `"capacity":{"cpu":4,"memory":8},"used":{"cpu":1.5,"memory":0.5}`)

	r.call("DELETE /v1/requests/a", "").is(200, `"released"`)
	r.call("DELETE /v1/requests/a", "").is(200, `"released"`)
	r.call("DELETE /v1/requests/unknown", "").is(204)
	r.call("GET /v1/requests/a", "", "Accept: text/html").is(200, `"released"`)
	r.call("PUT /v1/requests/b", `{"type": "small", "selector": {"zone": "b"}}`).is(200, `"status":"rejected","nodes":[]`)
	r.call("PUT /v1/requests/c", `{"type": "small", "selector": {"zone": "a|b"}, "expires_after": "90m"}`).is(200, `"admitted"`, "expires_at")
}

func TestOddIDs(t *testing.T) {
	r := startReplica(t)
	for _, id := range []string{"team/pod", "a//b/", "/a", "..", "50% off?", "a+b c#d", "%2F", "日本", `<script>"`} {
		path := " /v1/requests/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
		for _, call := range []response{r.call("PUT"+path, small), r.call("GET"+path, ""), r.call("DELETE"+path, "")} {
			if got := parsed[view.Request](call).ID; got != id {
				t.Errorf("%s gave the id %q", call.call, got)
			}
		}
	}
	r.call("PUT /v1/requests/team/pod", small).is(404, "%2F")
	r.call("PUT /v1/requests/"+strings.Repeat("x", catalog.MaxIDBytes+1), small).is(422)
	r.call("PUT /v1/requests/a%00b", small).is(422)
	r.call("PUT /v1/requests/a%FFb", small).is(422)
}

func TestMistakesAreNamed(t *testing.T) {
	r := startReplica(t)
	for _, c := range []struct {
		call, body string
		status     int
		detail     string
	}{
		{"PUT /v1/requests/a", ``, 400, "not a JSON object"},
		{"PUT /v1/requests/a", `{"type": "small"`, 400, "not JSON"},
		{"PUT /v1/requests/a", small + small, 400, "one object"},
		{"PUT /v1/requests/a", `{"type": "small", "price_per_hr": 1}`, 422, "price_per_hour"},
		{"PUT /v1/requests/a", `{"type": "small", "count": 0}`, 422, "count"},
		{"PUT /v1/requests/a", `{"type": "small", "count": 1.5}`, 422, "count"},
		{"PUT /v1/requests/a", `{"type": "small", "price_per_hour": -1}`, 422, "price"},
		{"PUT /v1/requests/a", `{"type": "small", "patience": "soon"}`, 422, "patience"},
		{"PUT /v1/requests/a", `{"type": "small", "placement": "nearest"}`, 422, "fastest"},
		{"PUT /v1/requests/a", `{"type": "small", "selector": {"zone": "a,rack=1"}}`, 422, "comma"},
		{"PUT /v1/requests/a", `{"demand": {"cpu": -1}}`, 422, "negative"},
		{"PUT /v1/requests/a", `{"demand": {"cpu": null}}`, 422, "cpu"},
		{"PUT /v1/requests/a", `{"demand": {"cpu": 1e400}}`, 422, "limit"},
		{"PUT /v1/requests/a", `{"demand": {"memory": "512m"}}`, 422, "Mi"},
		{"PATCH /v1/requests/a", `{}`, 422, "demand is missing"},
		{"GET /v1/requests/a?wait=1h", ``, 422, "limit"},
		{"GET /v1/requests?status=lost", ``, 422, "admitted"},
		{"GET /v1/requests?since=yesterday", ``, 422, "since"},
		{"GET /v1/requests?after=x", ``, 422, "next"},
		{"GET /v1/queue?offset=-1", ``, 422, "offset"},
		{"GET /v1/search?after=x", ``, 422, "next"},
		{"GET /v1/search?text=a%00", ``, 422, "text"},
		{"GET /v1/lookup", ``, 422, "id"},
		{"GET /v1/lookup?id=a", ``, 404, "no request"},
		{"GET /v1/customer?name=", ``, 422, "name"},
		{"GET /v1/overview?hours_ahead=745", ``, 422, "744"},
		{"GET /v1/nodes?limit=0", ``, 422, "limit"},
		{"GET /v1/history?since=x", ``, 422, "since"},
		{"PATCH /v1/nodes/node-0", `{"state": "removed"}`, 422, "DELETE"},
		{"PUT /v1/nodes/node-0/load", `{}`, 422, "index is missing"},
		{"PUT /v1/policy/pin", `{}`, 422, "version is missing"},
		{"PUT /v1/requests/a", `{"type": "small", "expires_after": 0}`, 422, "at once or never"},
		{"PUT /v1/events/e", `{"factor": 2}`, 422, "from"},
		{"POST /v1/history", "id,arrival,lifetime,cpu,memory\nr0,0,long,1,1\n", 422, "the trace:2"},
		{"POST /v1/requests/a", small, 405, "PUT"},
		{"GET /v2/nodes", ``, 404, "/openapi.json"},
	} {
		r.call(c.call, c.body).is(c.status, c.detail)
	}
	r.call("GET /v1/requests", "").is(200, `{"requests":[]}`)
}

func TestRepliesHoldNoNull(t *testing.T) {
	r := startReplica(t)
	for _, path := range []string{
		"requests", "nodes", "nodes?state=draining", "events", "policy", "status", "overview",
		"queue", "search", "customers?offset=9", "customer?name=a",
	} {
		if body := r.call("GET /v1/"+path, "").is(200).body; strings.Contains(body, "null") || strings.Contains(body, "$schema") {
			t.Errorf("%s gave %s", path, body)
		}
	}
}

func TestPagesAndFilters(t *testing.T) {
	r := startReplica(t)
	for i := range 10 {
		r.call(fmt.Sprint("PUT /v1/requests/r", i), fmt.Sprintf(`{"type": "small", "customer": "c%d"}`, i%2)).is(200)
	}
	tomorrow := time.Now().AddDate(0, 0, 2).Format(time.DateOnly)
	for query, want := range map[string]string{
		"until=" + tomorrow: "r9 r8 r7 r6 r5 r4 r3 r2 r1 r0", "since=" + tomorrow: "", "type=large": "",
		"status=rejected": "r9 r8", "customer=c1&node=node-0": "r3 r1",
	} {
		var ids []string
		for after, more := "", true; more; more = after != "" {
			page := parsed[view.RequestPage](r.call("GET /v1/requests?limit=3&"+query+"&after="+after, ""))
			for _, request := range page.Requests {
				ids = append(ids, request.ID)
			}
			after = page.Next
		}
		if !slices.Equal(ids, strings.Fields(want)) {
			t.Errorf("%s gave %v, want %s", query, ids, want)
		}
	}
	next := parsed[view.NodePage](r.call("GET /v1/nodes?limit=1", "")).Next
	r.call("GET /v1/nodes?after="+url.QueryEscape(next), "").is(200, `{"nodes":[{"name":"node-1"`)
}

func TestNodesComeAndGo(t *testing.T) {
	r := startReplica(t)
	// A third cannot be held: the capacity rounds down and the demand up, so that it does not fit.
	r.call("PUT /v1/nodes/odd", `{"pool": "odd", "capacity": {"cpu": 0.333333333333}, "labels": {"zone": "b"}}`).is(200, `"cpu":0.3333333125`)
	r.call("PUT /v1/requests/a", `{"demand": {"cpu": 0.333333333333}, "selector": "zone=b"}`).is(200, `"rejected"`, `"cpu":0.333333375`)
	r.call("PUT /v1/requests/b", `{"demand": {"cpu": 0.3}, "selector": "zone=b"}`).is(200, `"nodes":["odd"]`)
	r.call("DELETE /v1/nodes/odd", "").is(409)
	r.call("PATCH /v1/nodes/odd", `{"state": "cordoned"}`).is(200, `"cordoned"`)
	r.call("DELETE /v1/requests/b", "").is(200)
	r.call("DELETE /v1/nodes/odd", "").is(200, `"removed"`)
	r.call("DELETE /v1/nodes/unknown", "").is(204)

	r.call("PUT /v1/nodes/node-0/load", `{"index": 3}`).is(204)
	r.call("PUT /v1/nodes/node-1/load", `{"index": 1.2}`).is(204)
	r.call("PUT /v1/requests/c", `{"type": "small", "placement": "fastest"}`).is(200, `"nodes":["node-1"]`)
}

func TestPolicyAndEvents(t *testing.T) {
	c := testConfig(t)
	c.Service.Policy = nil
	r := openReplica(t, c).start()
	version := parsed[view.Policies](r.call("GET /v1/policy", "")).Live.Version
	if _, err := policyfile.Parse("served", []byte(r.call(fmt.Sprint("GET /v1/policy/versions/", version), "").is(200).body)); err != nil {
		t.Error(err)
	}
	r.call("GET /v1/policy/versions/99", "").is(404)
	r.call("POST /v1/policy/rollback", "").is(409)
	if !parsed[view.Policies](r.call("PUT /v1/policy/pin", fmt.Sprintf(`{"version": %d}`, version))).Pinned {
		t.Error("it is not pinned")
	}
	if parsed[view.Policies](r.call("DELETE /v1/policy/pin", "")).Pinned {
		t.Error("it is still pinned")
	}

	from := time.Now().Add(time.Hour).Truncate(time.Second).In(time.FixedZone("", 2*3600))
	event := fmt.Sprintf(`{"type": "small", "from": %q, "to": %q, "factor": 3}`, from.Format(time.RFC3339), from.Add(time.Hour).Format(time.RFC3339))
	r.call("PUT /v1/events/sale", event).is(200)
	r.call("GET /v1/events", "").is(200, `"id":"sale"`, `"from":"`+from.UTC().Format(time.RFC3339), `"factor":3`)
	r.call("DELETE /v1/events/sale", "").is(204)
	r.call("DELETE /v1/events/sale", "").is(204)
	r.call("GET /v1/events", "").is(200, `{"events":[]}`)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, text)
	_ = w.Close()
	return packed.String()
}

func TestHistoryGoesOutAndComesIn(t *testing.T) {
	r := startReplica(t)
	r.call("PUT /v1/requests/a", small).is(200)
	r.call("DELETE /v1/requests/a", "").is(200)
	exported := r.call("GET /v1/history", "").is(200).body
	trace, _, err := ingest.ReadFrom(t.Context(), "export", strings.NewReader(exported), testScenario(t), ingest.Options{})
	if err != nil || len(trace.Rows) != 1 || trace.Rows[0].ID != "a" {
		t.Errorf("exported %q: %v", exported, err)
	}
	const past = "id,arrival,lifetime,type,cpu,memory,colour\nr0,0,60,small,1,2,red\nr1,30,60,small,1,2,red\n"
	startReplica(t).call("POST /v1/history", gzipped(past)).is(200, `"requests":2`, "colour")
}
