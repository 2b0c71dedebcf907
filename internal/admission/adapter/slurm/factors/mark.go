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
// this usher's own. An admin's factor can bear the mark too. So most of the foreign values must bear it, and they must either be
// levels of one of the caps that another usher is likely to have, or be more than an admin would pick by hand.
func (r *Record) OfAnotherUsher(jobs []commands.Job, shown map[string]int64, caps ...int64) (others, own int) {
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
	const fewestLevels, fewestOfAnyCap = 2, 10
	seemUshers := len(marked) >= fewestOfAnyCap
	for _, limit := range caps {
		levels := countLevels(marked, limit)
		seemUshers = seemUshers || levels >= fewestLevels && 2*levels > len(marked)+len(unmarked)
	}
	if !seemUshers || len(marked) <= len(unmarked) {
		return 0, own
	}
	return others, own
}

// countLevels returns how many of the values are among the levels of a cap.
func countLevels(values map[int64]bool, limit int64) (count int) {
	for level := 1; level <= Levels && limit >= Levels*markModulus; level++ {
		if values[Level(float64(level)/Levels, limit)] {
			count++
		}
	}
	return count
}
