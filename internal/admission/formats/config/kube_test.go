package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

const kubeSample = `prices:
  - {namespace: Prod, priority_class: high, price_per_hour: $2}
  - labels: {tier: gold}
    price_per_unit_hour: {CPU: "0,04", nvidia.com/gpu: 3}
  - price_per_hour: 0.1
types:
  - {name: batch, demand: {cpu: 2}, arrivals_per_hour: 5, mean_lifetime: 1h, max_rejected_share: 20%}
customers:
  - {name: prod, max_rejected_share: 1%}
headroom_nodes: 2
`

func readKubeText(text string) (*Kube, error) {
	file, err := textfile.New("usher.yaml", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return ReadKube(file)
}

func TestKubeFileIsRead(t *testing.T) {
	k, err := readKubeText(kubeSample)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(k.Prices, k.Resources, k.Types[0].Request.Demand, len(k.Terms.Promises), k.Terms.HeadroomNodes)
	if want := "[{prod high map[] 2 map[]} {  map[tier:gold] 0 map[cpu:0.04 nvidia.com/gpu:3]} {  map[] 0.1 map[]}] [cpu] [2] 2 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPodsStateTheirPricesOnlyWhereAllowed(t *testing.T) {
	for text, want := range map[string]string{
		"headroom_nodes: 1":                           "false []",
		"types: [{name: a, price_per_hour: 1}]":       "false []",
		"allow_price_annotation: no":                  "false []",
		kubeSample:                                    "false []",
		kubeSample + "allow_price_annotation: true":   "true []",
		kubeSample + "allow_price_annotation: [a, b]": "false [a b]",
	} {
		if k, err := readKubeText(text); err != nil {
			t.Error(err)
		} else if got := fmt.Sprint(k.AnyOwnPrice, k.OwnPriceIn); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestKubeFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"prices:\n  - namespace: a": "usher.yaml:2: this entry gives no price",
		"prices:\n  - price_per_hour: 1\n  - {namespace: a, price_per_hour: 2}": "usher.yaml:2: this price is for every pod",
		"prices:\n  - {namespace: 'team-*', price_per_hour: 2}":                 "usher.yaml:2: namespace must be one exact name",
		"prices:\n  - {namespace: , price_per_hour: 2}":                         "usher.yaml:2: namespace must be one exact name",
		"prices:\n  - price_per_unit_hour: {gpu: 2}":                            "usher.yaml:2: no pod can request",
		"prices:\n  - price_per_hour: -1":                                       "negative",
		"types:\n  - {name: a, count: 2}":                                       "usher.yaml:2: a type has no count",
		"nodes: []":                                                             "usher.yaml:1: the nodes come from the API server",
		"apiVersion: v1":                                                        "--kubeconfig",
		"allow_price_annotation: maybe":                                         "usher.yaml:1: allow_price_annotation must be",
		"price: []":                                                             "prices",
	} {
		if _, err := readKubeText(text); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func FuzzKube(f *testing.F) {
	f.Add(kubeSample + "allow_price_annotation: [a]")
	f.Fuzz(func(t *testing.T, text string) {
		k, err := readKubeText(text)
		if err != nil {
			if !fault.IsInput(err) {
				t.Fatal(err)
			}
			return
		}
		for _, kind := range k.Types {
			if len(kind.Request.Demand) != len(k.Resources) {
				t.Fatalf("a demand of %v, for %v", kind.Request.Demand, k.Resources)
			}
		}
	})
}
