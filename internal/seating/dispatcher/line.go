package dispatcher

import "slices"

// A lineKey names the runs that wait for a core in turn. Each command has its own line,
// so that no job waits behind one of another length.
type lineKey struct{ hosts, command string }

// waitsForCore reports whether the job should wait rather than start on one of the hosts.
// Only the first in line decides; the others move up as it leaves.
func (s *search) waitsForCore(hosts []*link) bool {
	if s.Need.Batch != "" {
		return false
	}
	key := lineKey{s.list, s.Need.Command}
	if !slices.Contains(s.lines[key], s) {
		s.lines[key] = append(s.lines[key], s)
		if len(s.lines[key]) > 1 {
			s.wake() // a longer line may change the first one's mind
		}
	}
	line := s.lines[key]
	waits := line[0] != s || s.balancer.ShouldWait(s.nowSec(), s.job(), namesOf(hosts), len(line))
	s.hasWaited = s.hasWaited || waits
	return waits
}

func (s *search) leaveLine() {
	key := lineKey{s.list, s.Need.Command}
	i := slices.Index(s.lines[key], s)
	if i < 0 {
		return
	}
	if s.lines[key] = slices.Delete(s.lines[key], i, i+1); len(s.lines[key]) == 0 {
		delete(s.lines, key)
	} else {
		s.wake()
	}
}
