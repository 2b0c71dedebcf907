package cli_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

// Where this variable is set, the test binary is an usher with the policy and the method of
// docs/guides/extending.md, each added by its one line.
const extendedVariable = "USHER_TEST_EXTENDED"

func init() {
	if os.Getenv(extendedVariable) != "" {
		policy.Kinds = append(policy.Kinds, policy.Kind{Name: "ceiling", Rule: &ceiling{}, General: true, Preset: ceilingBy})
		train.Methods = append(train.Methods, train.Method{Name: "guess", Summary: "a ceiling of one half", Train: guess})
	}
}

type ceiling struct {
	Placement place.Rule `json:"placement"`
	FullShare float64    `json:"full_share"`
}

func ceilingBy(placement place.Rule) policy.Rule { return &ceiling{placement, 0.8} }

func (c *ceiling) New() policy.Policy  { return c }
func (c *ceiling) Needs() policy.Needs { return policy.Needs{Placement: c.Placement} }

func (c *ceiling) Admit(s *policy.State, _ *cluster.Request, _ []place.Seat) bool {
	return s.Fleet.Fullness() < c.FullShare
}

func (c *ceiling) WhyNot(*policy.State, *cluster.Request, []place.Seat) string {
	return "refused at the ceiling"
}

func (c *ceiling) Describe(policy.Subject) string {
	return fmt.Sprintf("Requests are admitted until the cluster is %.0f%% full.\n", 100*c.FullShare)
}

func (c *ceiling) Check(policy.Subject) error {
	if c.FullShare <= 0 {
		return errors.New("full_share must be above 0")
	}
	return nil
}

func guess(_ context.Context, _ *workload.Scenario, o setup.Options) (policy.Rule, error) {
	return &ceiling{o.Placement, 0.5}, nil
}

// testdata/script/extending.txtar tries the other commands.
func TestANewPolicyIsServedAndKeptInTheLedger(t *testing.T) {
	t.Setenv(extendedVariable, "1")
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/nodes.yaml", []byte("nodes: [{name: node, count: 1, capacity: {cpu: 10}}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"before", "after-a-restart"} {
		url, stop := startServe(t, dir, "--cluster", "nodes.yaml", "--policy", "ceiling")
		awaitReply(t, http.MethodPut, url+"/v1/requests/big", `{"demand": {"cpu": 9}}`, `"admitted"`)
		awaitReply(t, http.MethodPut, url+"/v1/requests/"+id, `{"demand": {"cpu": 1}}`, "refused at the ceiling")
		awaitReply(t, http.MethodGet, url+"/v1/policy/versions/1", "", `"method": "ceiling"`)
		stop()
	}
}
