package api

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/version"
)

// setupHeader carries the leader's setup, in its answer to /readyz.
const setupHeader = "Usher-Setup"

var errOtherSetup = errors.New("this replica would not take over as the leader left off")

// A setup has digests of what replicas must share. One that differs from the leader is not ready,
// so that the mistake shows at once, and not at a failover.
type setup struct {
	// The digests of two releases may differ for the same files, so only those of one are compared.
	release, cluster, policy string
}

func setupOf(o *service.Options) setup {
	if o.Mirror != nil { // which has the nodes, and elects its own leader
		return setup{}
	}
	// Both cover what was read, so that a comment or another spelling of an amount makes no difference.
	cluster, policy := sha256.New(), sha256.New()
	encoder := json.NewEncoder(cluster)
	_ = errors.Join(encoder.Encode(o.Scenario.Cluster), encoder.Encode(o.Scenario.Types)) // they would fail alike on every replica
	for _, kind := range o.Scenario.Types {
		fmt.Fprintln(cluster, kind.Request.Selector.String())
	}
	fmt.Fprintln(cluster, o.Scenario.Terms)
	fmt.Fprintln(policy, o.Baseline, o.Placement, o.Discipline, o.Patience, o.Shadow)
	if o.Policy != nil {
		file, _ := o.Policy.Encode() // the service reports a policy that cannot be encoded
		policy.Write(file)
	}
	const digest = "%.8x"
	return setup{
		release: fmt.Sprintf(digest, sha256.Sum256([]byte(version.Current().Version))),
		cluster: fmt.Sprintf(digest, cluster.Sum(nil)), policy: fmt.Sprintf(digest, policy.Sum(nil)),
	}
}

func (s setup) tell(header http.Header) {
	header.Set(setupHeader, strings.Join([]string{s.release, s.cluster, s.policy}, " "))
}

// compare returns an errOtherSetup if a leader's header tells of another setup.
func (s setup) compare(header http.Header) error {
	const fix = "start every replica with the same; to change it, restart them all, the leader last"
	switch told := strings.Fields(header.Get(setupHeader)); {
	case len(told) != 3 || told[0] != s.release:
	case told[1] != s.cluster:
		return fmt.Errorf("%w: it has another cluster file; %s", errOtherSetup, fix)
	case told[2] != s.policy:
		return fmt.Errorf("%w: it has another --policy, --placement, --objective, --patience or --shadow; %s", errOtherSetup, fix)
	}
	return nil
}
