package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/policyfile"
)

func TestTheOperatorsPricesDecideWhoGoesFirst(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=4 memory=8Gi")
	w.AddNamespace(t, "prod", nil)
	w.AddNamespace(t, "trusted", nil)
	blocker := w.pod("blocker", "cpu=4", on("a"))
	u := w.start("--config", w.file("prices.yaml", `
prices:
  - {namespace: prod, price_per_unit_hour: {cpu: 2, memory: 0.5}}
  - {labels: {tier: gold}, price_per_hour: 5}
  - {price_per_hour: 1}
allow_price_annotation: [trusted]
`))
	cheat := w.pod("cheat", "cpu=4", annotated(names.Price, "1000"))
	gold := w.pod("gold", "cpu=4", func(p *corev1.Pod) { p.Labels["tier"] = "gold" }, annotated(names.Lifetime, "soon"))
	prod := w.pod("prod", "cpu=4 memory=2Gi", in("prod"), annotated(names.Type, "batch"))
	trusted := w.pod("trusted", "cpu=4", in("trusted"), annotated(names.Price, "$7.50"))
	w.awaitEvent(cheat, "AnnotationIgnored", "the operator sets the prices")
	w.awaitEvent(gold, "AnnotationIgnored", names.Lifetime)
	w.awaitHeld(trusted, "Waiting", "cpu")
	requests := u.requests()
	for name, want := range map[string]float64{"cheat": 1, "gold": 5, "prod": 9, "trusted": 7.5} {
		if got := requests[name][0].PricePerHour; got != want {
			t.Errorf("%s pays %v, want %v", name, got, want)
		}
	}
	if r := requests["prod"][0]; r.Type != "batch" || r.Customer != "prod" {
		t.Errorf("prod has type %s and customer %s", r.Type, r.Customer)
	}
	w.remove(blocker)
	w.awaitBound(prod)
}

func TestThePolicyKeepsRoomFromCheapPods(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=8 memory=8Gi")
	keepHalf := policyfile.File{
		Training: policyfile.Training{Method: "auto"},
		Scenario: must(config.Parse("cluster.yaml", []byte("nodes: [{name: n, count: 50, capacity: {pods: 110, cpu: 8}}]"))),
		Rule:     &policy.Reserve{Prices: []float64{0, 1}, StayHours: 1, MaxFreeShare: 1, Tiers: []policy.Tier{{Keep: policy.Keep{FreeShare: 0.5}}, {FromWorth: 1}}},
	}
	u := w.start("--policy", w.file("policy.json", string(must(keepHalf.Encode()))), "--config", w.file("prices.yaml", "allow_price_annotation: true"))
	cheap := annotated(names.Price, "0.1")
	w.awaitBound(w.pod("first", "cpu=3 memory=1Gi", cheap))
	w.awaitHeld(w.pod("second", "cpu=3", cheap), "Waiting", "refused")
	wantDashboardRoutes(t, u, "second")
	w.awaitBound(w.pod("dear", "cpu=4", annotated(names.Price, "10")))
}

func TestARefusedPodStaysGatedWhileThereIsNoRoomForIt(t *testing.T) {
	w := newWorld(t)
	w.node("a", "cpu=4")
	w.node("b", "cpu=4")
	flags := []string{"--config", w.file("terms.yaml", "{headroom_nodes: 1, allow_price_annotation: true}")}
	u := w.start(flags...)
	w.awaitBound(w.pod("first", "cpu=4", annotated(names.Price, "3")))
	impatient := w.pod("impatient", "cpu=4", annotated(names.Patience, "1s"))
	w.awaitHeld(impatient, "Refused", "its patience ended")

	id := "/v1/requests/" + url.PathEscape(u.requests()["first"][0].ID)
	for _, call := range [][2]string{{http.MethodPut, "/v1/requests/x"}, {http.MethodPatch, id}, {http.MethodDelete, id}} {
		if status := u.call(call[0], call[1], `{"demand":{"cpu":1}}`, nil); status != http.StatusConflict {
			t.Errorf("%s answers %d", call[0], status)
		}
	}
	if price := u.requests()["first"][0].PricePerHour; price != 3 {
		t.Errorf("the annotation should count, but the price is %v", price)
	}

	u.stop()
	u = w.start(flags...)
	if r := u.requests()["impatient"]; !w.isGated(impatient) || len(r) != 1 {
		t.Fatalf("after a restart the ledger has %+v", r)
	}
	if said := string(must(w.command("release").Output())); !strings.Contains(said, "released: 1") {
		t.Errorf("release said %q", said)
	}
	w.awaitBound(impatient)
}
