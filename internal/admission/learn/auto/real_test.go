package auto_test

import (
	"os"
	"testing"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/testrun"
)

func TestLearnerOnTheAzureTrace(t *testing.T) {
	testrun.Long(t)
	const dir = "../../../../../shared/data/azure-vm/"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("no ../shared/data/azure-vm beside the checkout")
	}
	s, err := config.Load(dir + "cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	trace, _, err := ingest.Read(t.Context(), dir+"trace.csv.gz", s, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	const hindsightGain = 0.302 // of the best fixed rule, as the referee finds it
	result, _ := learn(t, trace, s.Cluster, nil)
	if gain := result.Revenue/result.AdmitAllRevenue - 1; gain < 0.9*hindsightGain {
		t.Errorf("the gain is %.1f%%, want nine tenths of %.1f%%", 100*gain, 100*hindsightGain)
	}
	if roomy, _ := learn(t, trace, s.WithNodes(1500).Cluster, nil); roomy.Admitted != roomy.Requests {
		t.Errorf("1,500 nodes hold all, but it admitted %d of %d", roomy.Admitted, roomy.Requests)
	}
}
