package loadgen

import (
	"context"

	"github.com/usher/usher/internal/seating/hostload"
)

// Job is a test job: a fixed amount of work, which takes longer on a slower or busier host.
type Job struct {
	CPUSec    float64 // on an idle core of Speed 1
	DiskBytes float64
}

// The largest job.
const (
	MaxJobCPUSec    = 3600
	MaxJobDiskBytes = 1e9
)

// Run computes and writes by turns.
func (j Job) Run(ctx context.Context) error {
	const turnSteps, turnBlocks = 1_000_000, 16
	steps, blocks := int(j.CPUSec/hostload.UsualStepSec), int(j.DiskBytes/blockBytes)
	var file *scratch
	if blocks > 0 {
		var err error
		if file, err = newScratch(""); err != nil {
			return err
		}
		defer file.Close()
	}
	for ; (steps > 0 || blocks > 0) && ctx.Err() == nil; steps, blocks = steps-turnSteps, blocks-turnBlocks {
		hostload.Compute(min(steps, turnSteps))
		if blocks > 0 {
			if err := file.write(min(blocks, turnBlocks)); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
