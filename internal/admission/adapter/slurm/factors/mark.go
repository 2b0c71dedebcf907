package factors

import "github.com/usher/usher/internal/admission/adapter/slurm/commands"

const (
	// Levels is how many factors above 0 usher uses. The fewer they are, the less often a job's changes.
	Levels = 48
	// Each factor ends in the digit 3, where the cap has room for that, as few of an admin's do. Nothing else
	// in Slurm tells an usher on one login node of an usher on another.
	markModulus, mark = 10, 3
)

// Level returns the factor for a share of the cap, from 0 to 1.
func Level(share float64, limit int64) int64 {
	if !(share > 0) {
		return 0
	}
	factor := limit * int64(min(share, 1)*Levels+0.5) / Levels
	if factor == 0 || limit < Levels*markModulus {
		return factor
	}
	return factor - (factor-mark)%markModulus
}

// OfAnotherUsher returns how many of Slurm's records have a factor that seems to be another usher's, and how many have one of
// this usher's own. A factor can bear the mark by chance, so it takes several values that do, and most of the foreign ones.
func (r *Record) OfAnotherUsher(jobs []commands.Job, shown map[string]int64) (others, own int) {
	counted, marked, unmarked := map[string]bool{}, map[int64]bool{}, map[int64]bool{}
	for i := range jobs {
		record := jobs[i].Record
		factor := shown[record]
		if factor == 0 || counted[record] {
			continue
		}
		counted[record] = true
		switch {
		case r.Owns(jobs[i].ID, factor):
			own++
		case factor%markModulus == mark:
			others++
			marked[factor] = true
		default:
			unmarked[factor] = true
		}
	}
	if len(marked) < 2 || len(marked) <= len(unmarked) {
		return 0, own
	}
	return others, own
}
