package balance

import (
	"math"

	"github.com/usher/usher/internal/seating/loadindex"
)

// host is what a balancer knows of one machine.
type host struct {
	loadindex.Host // as last reported
	reported       bool
	reportSec      float64
	sendSec        float64
	sends          int
	senders        map[string]*sender // by origin where origins are distributed; otherwise one, under ""
	critic         critic
	stays          []stay // the latest
}

func (b *Balancer) host(name string) *host {
	h := b.hosts[name]
	if h == nil {
		h = &host{senders: map[string]*sender{}}
		h.Host = loadindex.Host{Name: name, Cores: 1, MemoryBytes: unknownMemoryBytes, Speed: 1}
		for tap := range h.Window { // until it reports, take it to be busy
			h.Window[tap][loadindex.RunQueue] = 1
		}
		b.hosts[name] = h
	}
	return h
}

func (b *Balancer) senderName(origin string) string {
	if b.Options.Distributed {
		return origin
	}
	return ""
}

// sender tracks the jobs that one party has sent to a host. A report lags: it misses a job that has
// just started, and still shows one that has ended. So the sender runs its own jobs through the
// same filter as the host does, takes that echo out of the report, and counts them exactly instead.
type sender struct {
	jobs    int
	threads float64
	usage   loadindex.Usage

	echo    loadindex.Filter
	echoed  loadindex.Usage // as of the last change that the echo has had
	changes []change        // since then
	lastSec float64         // of the last change of all
}

type change struct {
	atSec float64
	usage loadindex.Usage
}

const (
	maxChanges = 64  // that wait for a report
	echoSec    = 150 // after this long, an ended job has all but left the filters
)

func (s *sender) add(nowSec float64, d *decision) {
	s.jobs, s.threads, s.usage = s.jobs+1, s.threads+d.threads, s.usage.Plus(d.usage, 1)
	s.note(nowSec, d.host)
}

func (s *sender) remove(nowSec float64, d *decision) {
	s.jobs, s.threads, s.usage = s.jobs-1, s.threads-d.threads, s.usage.Plus(d.usage, -1)
	if s.jobs == 0 { // leave no rounding error behind
		s.threads, s.usage = 0, loadindex.Usage{}
	}
	s.note(nowSec, d.host)
}

func (s *sender) note(nowSec float64, h *host) {
	s.lastSec = max(s.lastSec, nowSec)
	s.changes = append(s.changes, change{s.lastSec, s.usage})
	if len(s.changes) > maxChanges {
		s.advance(s.changes[0].atSec, h)
	}
}

func (s *sender) advance(toSec float64, h *host) {
	for len(s.changes) > 0 && s.changes[0].atSec <= toSec {
		s.echo.Push(s.changes[0].atSec, h.Shown(s.echoed))
		s.echoed, s.changes = s.changes[0].usage, s.changes[1:]
	}
	s.echo.Push(toSec, h.Shown(s.echoed))
}

// view returns the host with the sender's jobs moved from its window to its known usage.
func (s *sender) view(h *host) loadindex.Host {
	view := h.viewWithoutEnded(s)
	view.Known = s.usage
	if h.reported {
		s.advance(h.reportSec, h)
		view.Window = view.Window.Minus(s.echo.Window())
	}
	return view
}

// option is one host, as it looks for one job.
type option struct {
	host      *host
	situation loadindex.Situation
	index     float64
	ageSec    float64
	sendSec   float64
	seconds   float64 // expected, sending included
	jobs      int     // that the sender has in flight there
	taken     bool    // they have all its cores
	crowds    bool    // starting there now is worse than waiting there, or than any free core for a batch
	features
}

func (b *Balancer) assess(nowSec float64, h *host, origin string, job *loadindex.Profile) option {
	o := option{host: h}
	if s := h.senders[b.senderName(origin)]; s != nil && (s.jobs > 0 || h.reportSec < s.lastSec+echoSec) {
		view := s.view(h)
		o.situation, o.jobs, o.taken = loadindex.Situate(&view, job), s.jobs, s.jobs > 0 && s.threads+0.5 > h.Cores
	} else {
		view := h.viewWithoutEnded(s)
		o.situation = loadindex.Situate(&view, job)
	}
	if h.reported && nowSec > h.reportSec {
		o.ageSec = min(nowSec-h.reportSec, maxSeconds)
	}
	if h.Name != origin {
		o.sendSec = h.sendSec
	}
	o.index = b.index.Index(&o.situation, job)
	o.seconds = o.index*job.Seconds + o.sendSec
	return o
}

// rate is an amount a second, over about the last minute.
type rate struct{ perSec, atSec float64 }

func (r *rate) add(nowSec, amount float64) { r.perSec, r.atSec = r.at(nowSec)+amount/60, nowSec }

func (r *rate) at(nowSec float64) float64 {
	if nowSec > r.atSec {
		return r.perSec * math.Exp((r.atSec-nowSec)/60)
	}
	return r.perSec
}
