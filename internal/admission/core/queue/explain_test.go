package queue

import (
	"strings"
	"testing"
)

func TestARequestThatIsNotLetWaitIsToldWhy(t *testing.T) {
	r := newRig(gpuNodes(2), choosy{keptGPUs: 8}, Revenue)
	r.submit(0, gpus(1, hour))
	if gang := r.submit(0, gpus(8, hour).times(2)); gang.settled != 0 || !strings.Contains(gang.why, "would use the headroom even of an empty cluster") {
		t.Errorf("%s at %d: %s", gang.verdict, gang.settled, gang.why)
	}
}
