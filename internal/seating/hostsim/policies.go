package hostsim

import (
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/balance"
)

var policies = []struct {
	name   string
	trains bool
	create func(numeric.Seed) policy
}{
	{"local", false, ruleOf((*rule).local)},
	{"random", false, ruleOf((*rule).byCapacity)},
	{"least-load", false, ruleOf((*rule).leastLoad)},
	{"shortest-queue", false, ruleOf((*rule).shortestQueue)},
	{"two-choices", false, ruleOf((*rule).twoChoices)},
	{"latency", true, newTracker},
	{"oracle", false, ruleOf((*rule).oracle)},
	{"usher", true, learnerOf(balance.Options{})},
	{"usher-untrained", false, learnerOf(balance.Options{})},
	{"usher-prior-index", true, learnerOf(balance.Options{FreezeIndex: true})},
	{"usher-prior-policy", true, learnerOf(balance.Options{FreezePolicy: true})},
	{"usher-greedy", true, learnerOf(balance.Options{Greedy: true})},
}

// Policies names the baselines, the oracle, usher, and usher with a part switched off.
func Policies() []string {
	names := make([]string, len(policies))
	for i, p := range policies {
		names[i] = p.name
	}
	return names
}
