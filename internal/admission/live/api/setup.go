package api

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/version"
)

// setupHeader carries the leader's setup, in its answer to /readyz.
const setupHeader = "Usher-Setup"

var errOtherSetup = errors.New("this replica would not take over as the leader left off")

// releaseDigest goes with the others, since two releases may give different ones for the same files.
var releaseDigest = sync.OnceValue(func() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(version.Current().Version)))
})

// tellSetup gives the digests of what replicas must share.
func (rt *router) tellSetup(header http.Header) {
	header.Set(setupHeader, releaseDigest()+" "+rt.service.Digests().String())
}

// compareSetup returns an errOtherSetup if a leader's header tells of another setup than this replica has, or can
// read from its files. It is then not ready, so that the mistake shows at once, and not at a failover.
func (rt *router) compareSetup(header http.Header) error {
	told := strings.Fields(header.Get(setupHeader))
	if len(told) != 3 || told[0] != releaseDigest() || rt.service.Mirrored() {
		return nil
	}
	leader := service.Digests{Cluster: told[1], Policy: told[2]}
	rt.service.MatchLeader(leader)
	switch own := rt.service.Digests(); {
	case leader.Cluster != own.Cluster:
		return fmt.Errorf("%w: it has another cluster file; give every replica the same, and reload it on the leader", errOtherSetup)
	case leader.Policy != own.Policy:
		return fmt.Errorf("%w: it has another --policy, --placement, --objective, --patience, --eviction-notice or --shadow; "+
			"start every replica with the same; to change it, restart them all, the leader last", errOtherSetup)
	}
	return nil
}
