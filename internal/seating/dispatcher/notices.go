package dispatcher

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/wire"
)

const (
	remindAfter = 10 * time.Minute
	quietWait   = 4 * time.Second // for a slow connection, where there is no other host

	noSharedDisk = "With no shared disk, take the files along with --send-repo or --send, or name a host's own checkout with --workdir."
)

// notices returns what the user has yet to be told. An outage is told once, not with every job.
func (s *search) notices() []string {
	notices := s.takeWarning()
	hasChoice := slices.ContainsFunc(s.links, func(l *link) bool {
		health, _ := l.health()
		return health == Up && s.refusals[l] == ""
	})
	for _, l := range s.links {
		switch health, problem := l.health(); {
		case health == Up || time.Since(l.toldAt[s.list]) < remindAfter:
			continue
		case hasChoice:
			notices = append(notices, fmt.Sprintf("passing over %s for now: %s", l.host.Name, problem))
		case health == Silent && time.Since(s.since) > quietWait:
			notices = append(notices, fmt.Sprintf("waiting for %s: %s", l.host.Name, problem))
		default:
			continue // if all fail, the error says why
		}
		l.toldAt[s.list] = time.Now()
	}
	for _, l := range s.links {
		isWaiting := !s.hasToldOfWait && time.Since(s.since) > quietWait && l.session != nil && s.refusals[l] == ""
		// A batch always waits for its own jobs.
		if isWaiting && s.shortage(l) != "" && (s.Need.Batch == "" || len(l.jobs) == 0) {
			notices, s.hasToldOfWait = append(notices, fmt.Sprintf("waiting for %s on %s", s.shortage(l), l.host.Name)), true
		}
	}
	return notices
}

// refusalNotices tells of hosts that would otherwise go unused with no word of why.
func (s *search) refusalNotices() (notices []string) {
	for _, l := range s.links {
		if refusal := s.refusals[l]; refusal != "" && !s.isAskedToPassOver(l) && l.isNews(refusal) {
			notices = append(notices, fmt.Sprintf("passing over %s: %s", l.host.Name, refusal))
		}
	}
	if len(notices) > 0 && s.lacksSharedDisk {
		notices = append(notices, noSharedDisk)
	}
	return notices
}

// isAskedToPassOver is true of a host that lacks what the user named, which needs no notice.
func (s *search) isAskedToPassOver(l *link) bool {
	return s.unfit(l) != "" && (s.Need.MemoryBytes > 0 || s.Need.GPUs > 0 || s.Need.System != "")
}

// isNews is true, and then false for a while.
func (l *link) isNews(subject string) bool {
	maps.DeleteFunc(l.toldOf, func(_ string, at time.Time) bool { return time.Since(at) >= remindAfter })
	_, isTold := l.toldOf[subject]
	if !isTold {
		l.toldOf[subject] = time.Now()
	}
	return !isTold
}

func (h *helper) takeWarning() (notices []string) {
	if h.warning != "" {
		notices, h.warning = []string{h.warning}, ""
	}
	return notices
}

func (s *search) tell(notices []string) {
	if len(notices) == 0 {
		return
	}
	s.mutex.Unlock()
	defer s.mutex.Lock()
	for _, notice := range notices {
		_ = wire.Send(s.client, reply{Notice: notice})
	}
}

// passedOver has a line for each host that was out of the running.
func (s *search) passedOver() (lines []string) {
	for _, l := range s.links {
		if _, problem := l.health(); problem != "" {
			lines = append(lines, fmt.Sprintf("  %s: %s", l.host.Name, problem))
		} else if refusal := s.refusals[l]; refusal != "" {
			lines = append(lines, fmt.Sprintf("  %s: %s", l.host.Name, refusal))
		}
	}
	return lines
}

func (s *search) failure() error {
	lines := append([]string{"no host can run the job"}, s.passedOver()...)
	if s.lacksSharedDisk {
		lines = append(lines, noSharedDisk)
	}
	for l, refusal := range s.refusals {
		l.isNews(refusal) // it is told now
	}
	return errors.New(strings.Join(lines, "\n"))
}

func (s *search) why(choice balance.Choice) string {
	lines := []string{choice.Why()}
	if s.hasWaited {
		lines = append(lines, fmt.Sprintf("  it waited %.3g s for a core, which was expected to end it sooner", time.Since(s.since).Seconds()))
	}
	for _, c := range choice.Candidates {
		line := fmt.Sprintf("  %s: index %.2f, %d in flight, expected to take %.3g s, chance %.0f%%",
			c.Host, c.Index, c.InFlight, c.ExpectedSec, 100*c.Probability)
		if c.IsCold {
			line += ", from a fresh copy"
		} else if s.Need.Workspace != "" {
			line += ", in a warm workspace"
		}
		lines = append(lines, line)
	}
	return strings.Join(append(lines, s.passedOver()...), "\n")
}
