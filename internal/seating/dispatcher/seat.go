package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/wire"
)

const maxMisses = 3

// A search is one job's quest for a host. Its methods run with the helper's mutex held,
// and let go of it whenever they wait.
type search struct {
	*helper
	request
	client    net.Conn
	since     time.Time
	pulsedAt  time.Time
	list      string  // of the hosts, which tells one hosts file from another
	links     []*link // in the order of the pool's hosts
	refusals  map[*link]string
	misses    map[*link]int
	hasWaited bool // in line for a core

	lacksSharedDisk bool // some host does
	hasToldOfWait   bool
}

// newSearch needs the mutex held, and so does done.
func (h *helper) newSearch(client net.Conn, r request) (s *search, done func()) {
	s = &search{
		helper: h, request: r, client: client, since: time.Now(), pulsedAt: time.Now(), list: fmt.Sprint(r.Pool.Hosts),
		refusals: map[*link]string{}, misses: map[*link]int{},
	}
	s.links, done = h.use(r.Pool)
	for _, l := range s.links {
		s.refusals[l] = r.Need.Refusals[l.host.Name]
	}
	return s, done
}

// join finds a client a stream to an agent, and then passes bytes between the two.
func (h *helper) join(client net.Conn, r request, find func(*search, context.Context) (net.Conn, reply, error)) {
	ctx, stopWatching := watchForHangUp(h.serving, client)
	h.mutex.Lock()
	s, release := h.newSearch(client, r)
	stream, answer, err := find(s, ctx)
	if err == nil {
		h.jobs++
	}
	h.mutex.Unlock()
	isCancelled := ctx.Err() != nil
	stopWatching()

	switch {
	case err == nil:
		_ = wire.Send(client, answer)
		wire.Splice(client, stream)
		h.count(&h.jobs, -1)
	case !isCancelled:
		_ = wire.Send(client, reply{Failure: err.Error(), IsGone: errors.Is(err, ErrGone)})
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	release()
}

func (s *search) run(ctx context.Context) (net.Conn, reply, error) {
	defer s.leaveLine()
	for ctx.Err() == nil {
		s.pulse()
		if areConnecting(s.links) {
			s.await(ctx)
			continue
		}
		free, hasHope := s.survey()
		if !hasHope {
			s.tell(s.takeWarning())
			return nil, reply{}, s.failure()
		}
		if notices := s.notices(); len(notices) > 0 {
			s.tell(notices)
			continue
		}
		if len(free) == 0 {
			s.leaveLine() // those behind it may need less
		}
		if len(free) == 0 || s.waitsForCore(free) {
			s.await(ctx)
			continue
		}
		l, choice := s.choose(free)
		s.leaveLine()
		placed := l.jobs[choice.ID]
		if stream := s.offer(l, choice.ID, placed); stream != nil {
			s.tell(s.refusalNotices())
			return stream, reply{Host: l.host.Name, Why: s.why(choice), Slots: s.totalSlots(), Ticket: placed.ticket, Env: placed.env()}, nil
		}
	}
	return nil, reply{}, ctx.Err()
}

// survey returns the hosts that could take the job now, and whether any could later.
func (s *search) survey() (free []*link, hasHope bool) {
	var up, troubled []*link
	for _, l := range s.links {
		health, _ := l.health()
		if health == Up && s.refusals[l] == "" {
			s.refusals[l] = s.unfit(l)
		}
		switch {
		case s.refusals[l] != "":
		case health == Up:
			up = append(up, l)
		default:
			troubled = append(troubled, l)
		}
	}
	if len(up) > 0 {
		tries := func(l *link) int { return s.Need.Tries[l.host.Name] }
		fewest := tries(slices.MinFunc(up, func(a, b *link) int { return tries(a) - tries(b) }))
		up = unlessAll(slices.DeleteFunc(up, func(l *link) bool { return tries(l) > fewest }), s.isResting)
		return slices.DeleteFunc(up, func(l *link) bool { return s.shortage(l) != "" }), true
	}
	for _, l := range troubled {
		hasHope = l.mayRecover(s.since) || hasHope
	}
	return nil, hasHope
}

func (s *search) job() balance.Job {
	job := balance.Job{Origin: remote.Local, Command: s.Need.Command, Batch: s.Need.Batch != ""}
	if s.Need.Workspace == "" {
		return job
	}
	job.Cold = map[string]bool{}
	for _, l := range s.links {
		free := l.report.Workspaces[s.Need.Workspace]
		for _, other := range s.placements(l) {
			if other.Workspace == s.Need.Workspace {
				free--
			}
		}
		job.Cold[l.name] = free <= 0
	}
	return job
}

func namesOf(links []*link) []string {
	names := make([]string, len(links))
	for i, l := range links {
		names[i] = l.name
	}
	return names
}

func (s *search) choose(free []*link) (*link, balance.Choice) {
	names := namesOf(free)
	choice := s.balancer.Choose(s.nowSec(), s.job(), names)
	l := free[slices.Index(names, choice.Host)]
	l.jobs[choice.ID] = &placement{Need: s.Need, devices: s.freeGPUs(l)}

	choice.Host = l.host.Name // from here on, it is for the user to read
	for i := range choice.Candidates {
		choice.Candidates[i].Host = free[i].host.Name
	}
	return l, choice
}

// offer returns the stream to an agent that has accepted the job, or nil.
func (s *search) offer(l *link, id balance.ID, placed *placement) net.Conn {
	session, began := l.session, time.Now()
	s.mutex.Unlock()
	stream, answer, err := propose(session, wire.Offer{
		Job: uint64(id), Directory: s.Need.Directory, Folder: s.Need.Shared, Workspace: s.Need.Workspace, WorkspaceBytes: s.Need.WorkspaceBytes,
	}, s.Need.RealPath, offerTimeout)
	s.mutex.Lock()
	switch {
	case err != nil:
		l.missedAt = time.Now()
		// A host that reports but never answers, as one does whose shared disk hangs, gets few chances.
		if s.misses[l]++; s.misses[l] == maxMisses {
			s.refusals[l] = "does not answer offers; its disk may be hung"
		}
	case answer.Refusal != "":
		s.refusals[l], s.lacksSharedDisk = answer.Refusal, s.Need.RealPath != ""
	default:
		placed.ticket = answer.Ticket
		s.balancer.NoteSendCost(l.name, roundTripsToStart*time.Since(began).Seconds())
		return stream
	}
	s.abandon(l, id)
	return nil
}
