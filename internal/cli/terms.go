package cli

import (
	"fmt"

	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/page"
)

// checkHeadroom catches a --nodes that leaves nothing but the headroom.
func checkHeadroom(s *workload.Scenario) error {
	if headroom := s.Terms.HeadroomNodes; headroom > 0 && headroom >= s.Cluster.Nodes() {
		return fault.Usage(fmt.Sprintf("headroom_nodes is %d, which leaves no node of %d to use", headroom, s.Cluster.Nodes()),
			"give more --nodes, or lower headroom_nodes")
	}
	return nil
}

// checkTerms refuses a scenario whose terms no policy could keep.
func checkTerms(path string, s *workload.Scenario) error {
	if err := checkHeadroom(s); err != nil {
		return err
	}
	if conflict := terms.Check(s); conflict != nil {
		return fmt.Errorf("%s: %w", path, fault.Usage(page.Inert(conflict.Cause()), conflict.Fix()))
	}
	return nil
}

// termsWarning is checkTerms for a command to which the file's rates are only a guess. It may be "".
func termsWarning(s *workload.Scenario) string {
	conflict := terms.Check(s)
	if conflict == nil {
		return ""
	}
	return "At the cluster file's rates, " + page.Inert(conflict.Cause()) + "; " + conflict.Fix() + "."
}
