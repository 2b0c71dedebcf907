package guides

import (
	"testing"

	"github.com/usher/usher/internal/samples/slurmsite"
)

func TestGPUGuide(t *testing.T) { newReader(t).follow("docs/guides/gpu-cluster.md") }

func TestSlurmSamplesAreCurrent(t *testing.T) {
	checkSample(t, "slurm-jobs.txt", slurmsite.Jobs(1, slurmsite.Usual))
	checkSample(t, "slurm-nodes.txt", slurmsite.Nodes())
}
