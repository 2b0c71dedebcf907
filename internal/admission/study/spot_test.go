package study_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/study"
)

func TestATypeThatLooksLikeSpotIsNoticedUnlessSomethingIsMarked(t *testing.T) {
	for name, looks := range map[string]bool{
		"8x14-spot": true, "SPOT_small": true, "D2v3Spot": true, "SpotSmall": true, "n1-preemptible": true, "BE-1gpu": true,
		"Low Priority": true, "BestEffort": true, "hotspot": false, "spotless": false, "to-be-billed": false, "standard": false,
	} {
		s := &workload.Scenario{Types: []workload.Type{{Request: cluster.Request{Type: &cluster.Name{Text: name}}}}}
		if notices := study.EvictionNotices(s, nil); (notices != nil) != looks {
			t.Errorf("%s gives %q", name, notices)
		}
		s.Types[0].Request.Evictable = true
		if notices := study.EvictionNotices(s, nil); notices != nil {
			t.Errorf("%s, marked, gives %q", name, notices)
		}
	}
}
