package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/wire"
)

const (
	firstRetry = time.Second
	lastRetry  = 30 * time.Second
	loginRetry = 10 * time.Minute // servers ban those who keep failing to log in
)

type linkKey struct {
	name, configDigest string
	timeout            time.Duration
}

// A link keeps a session with one host's agent.
type link struct {
	host  remote.Host
	name  string // in the model
	retry chan struct{}
	close context.CancelFunc

	ssh          remote.SSH // the latest client's, whose keys are the likeliest to work
	isSuperseded bool       // by a link made after the ssh config changed
	users        int
	usedAt       time.Time

	session   *yamux.Session // nil while it is down
	report    wire.Report
	heardAt   time.Time // of the last report, or when the link was made
	missedAt  time.Time // when it last left an offer unanswered
	dialedAt  time.Time
	loginTook time.Duration // from then to the first report
	failedAt  time.Time
	failure   error
	toldAt    map[string]time.Time      // when each list of hosts last had a notice of this outage
	toldOf    map[string]time.Time      // and when each remark on a directory was last made
	jobs      map[balance.ID]*placement // in flight
	records   map[string]record         // by command
}

// A placement is a job that counts against its host.
type placement struct {
	Need
	ticket  wire.Ticket // once the agent has accepted it
	devices []string    // the GPUs that it was given
}

// modelName tells apart hosts that have the same name in different ssh configs.
func modelName(host remote.Host, ssh remote.SSH) string {
	if host.Name == remote.Local || ssh.Config == "" {
		return host.Name
	}
	return host.Name + " in " + ssh.Config
}

// use returns the pool's links, making those that are new. They stay until release.
// The caller of either holds the mutex.
func (h *helper) use(pool Pool) (links []*link, release func()) {
	for _, host := range pool.Hosts {
		key := linkKey{modelName(host, pool.SSH), pool.ConfigDigest, pool.SSH.Timeout}
		if host.Name == remote.Local {
			key.configDigest = ""
		}
		l := h.links[key]
		if l == nil {
			l = h.newLink(key, host)
		}
		l.ssh, l.isSuperseded = pool.SSH, false
		l.users++
		links = append(links, l)
	}
	return links, func() {
		for _, l := range links {
			l.users, l.usedAt = l.users-1, time.Now()
		}
	}
}

func (h *helper) newLink(key linkKey, host remote.Host) *link {
	for otherKey, other := range h.links {
		if otherKey.name == key.name && otherKey.configDigest != key.configDigest {
			other.isSuperseded = true
		}
	}
	ctx, cancel := context.WithCancel(h.life)
	l := &link{
		host: host, name: key.name, retry: make(chan struct{}, 1), close: cancel,
		heardAt: time.Now(), toldAt: map[string]time.Time{}, toldOf: map[string]time.Time{}, jobs: map[balance.ID]*placement{},
		records: map[string]record{},
	}
	h.links[key] = l
	h.linking.Go(func() { h.maintain(ctx, l) })
	return l
}

func (h *helper) dropUnusedLinks(idle time.Duration) {
	for key, l := range h.links {
		if len(l.jobs) > 0 && l.session != nil && h.serving.Err() == nil {
			l.usedAt = time.Now() // a detached job has no client, but counts against its host's limits
		} else if l.users == 0 && (l.isSuperseded || time.Since(l.usedAt) >= idle) {
			l.close()
			delete(h.links, key)
		}
	}
}

// maintain connects, and connects again after each failure, ever more slowly unless it is asked to.
func (h *helper) maintain(ctx context.Context, l *link) {
	for pause := firstRetry; ctx.Err() == nil; pause = min(2*pause, lastRetry) {
		h.mutex.Lock()
		ssh, began := l.ssh, time.Now()
		l.dialedAt = began
		h.mutex.Unlock()
		agent, err := remote.Dial(ctx, ssh, l.host, h.program)
		if err == nil {
			err = h.listen(ctx, l, agent.Session, ssh.Timeout)
			h.linking.Go(agent.Wait)
		}
		h.fail(l, err)
		if errors.Is(err, remote.ErrLogin) {
			pause = loginRetry
		} else if time.Since(began) > lastRetry {
			pause = firstRetry
		}
		select {
		case <-ctx.Done():
		case <-l.retry:
			pause = max(firstRetry, pause/2) // or a client that keeps asking would use up the short pauses
		case <-time.After(pause):
		}
	}
}

// listen takes in an agent's reports until the session ends, and says why it did.
func (h *helper) listen(ctx context.Context, l *link, session *yamux.Session, timeout time.Duration) error {
	defer session.Close()
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()
	reports, err := session.Open()
	for err == nil {
		var report wire.Report
		if report, err = wire.Receive[wire.Report](reports); err == nil {
			h.hear(l, session, report)
		}
	}
	_ = session.Close()
	if _, cause := session.Accept(); errors.Is(cause, yamux.ErrKeepAliveTimeout) {
		return fmt.Errorf("no answer in %v", timeout)
	}
	return errors.New("the connection was lost")
}

func (h *helper) hear(l *link, session *yamux.Session, report wire.Report) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if l.session == nil {
		l.loginTook = time.Since(l.dialedAt)
		for id, placed := range l.jobs {
			go h.watchAdrift(l, session, id, placed.ticket)
		}
	}
	l.session, l.report, l.heardAt, l.failure = session, report, time.Now(), nil
	clear(l.toldAt)
	now := h.nowSec()
	if !l.isSuperseded {
		h.balancer.Report(now, l.name, report.Load())
	}
	for _, usage := range report.Ended {
		id := balance.ID(usage.Job)
		if need := l.jobs[id]; need != nil {
			l.noteOutcome(need.Command, usage)
		}
		if l.jobs[id] == nil || !usage.Started {
			h.abandon(l, id)
			continue
		}
		delete(l.jobs, id)
		h.balancer.Finished(now, id, balance.Outcome{
			Seconds: usage.Seconds, CPUSeconds: usage.CPUSeconds, Failed: usage.Code != 0,
			DiskBytes: usage.DiskBytes, PeakMemoryBytes: usage.PeakMemoryBytes,
		})
		h.hasLearned = true
	}
	h.wake()
}

func (h *helper) abandon(l *link, id balance.ID) {
	if _, isInFlight := l.jobs[id]; isInFlight {
		delete(l.jobs, id)
		h.balancer.Abandoned(id)
		h.wake()
	}
}

func (h *helper) fail(l *link, failure error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	l.session, l.failure, l.failedAt = nil, failure, time.Now()
	for id := range l.jobs { // they go on, and stay in l.jobs, but nothing will be learned from them
		h.balancer.Abandoned(id)
	}
	select {
	case <-l.retry: // whoever asked has their answer now
	default:
	}
	h.wake()
}
