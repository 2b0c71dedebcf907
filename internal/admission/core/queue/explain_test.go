package queue_test

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
)

func TestARequestThatIsNotLetWaitIsToldWhy(t *testing.T) {
	r := newRigUnder(workload.Terms{HeadroomNodes: 1}, gpuNodes(2), policy.AdmitAll{}, queue.Revenue)
	r.submit(0, gpus(1, hour))
	if gang := r.submit(0, gpus(8, hour).times(2)); gang.settled != 0 || !strings.Contains(gang.why, "would use the headroom even of an empty cluster") {
		t.Errorf("%s at %d: %s", gang.verdict, gang.settled, gang.why)
	}
}
