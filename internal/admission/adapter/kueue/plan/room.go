package plan

import "github.com/usher/usher/internal/admission/core/cluster"

// RoomAt returns when the quotas would have room for each of those workloads if no other started first, and if each
// one that runs ended by the time that it does with that chance. It is cluster.Forever behind a service.
func (s *State) RoomAt(workloads []*Workload, chance float64) []cluster.Millis {
	ends, times := endsOf(s.Running, s.Now, chance), make([]cluster.Millis, len(workloads))
	all := s.usageOf(s.Running, nil)
	used := make(usage, len(all))
	for i, w := range workloads {
		copy(used, all)
		times[i] = s.Now
		for _, e := range ends {
			if used.fits(w) {
				break
			}
			used.add(e.Queue, e.Uses, -1)
			times[i] = e.at
		}
	}
	return times
}
