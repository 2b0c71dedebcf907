package balance

import (
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/loadindex"
)

// A stay is the time that an ended job spent on a host. Every origin hears of it, with the job's feedback.
type stay struct {
	sender           *sender
	usage            loadindex.Usage
	startSec, endSec float64
}

const keptStays = 8

func (h *host) noteStay(d *decision) {
	h.stays = append(h.stays[max(0, len(h.stays)-keptStays+1):], stay{d.sender, d.usage, min(d.startSec+d.sendSec, d.endSec), d.endSec})
}

// busyShare returns the share of the cores that jobs have had of late. It goes by the last few, so it suits any length.
func (h *host) busyShare(nowSec float64) float64 {
	sinceSec, coreSec := nowSec-minSeconds, 0.0
	for _, s := range h.stays {
		sinceSec, coreSec = min(sinceSec, s.startSec), coreSec+(s.endSec-s.startSec)*s.usage.Tasks
	}
	return numeric.Clamp(coreSec/(nowSec-sinceSec)/h.Cores, 0, 1)
}

// viewWithoutEnded returns the host as reported, less the other senders' jobs that have ended since.
func (h *host) viewWithoutEnded(viewer *sender) loadindex.Host {
	view := h.Host
	for _, s := range h.stays {
		if s.sender != viewer && s.startSec < h.reportSec && h.reportSec <= s.endSec {
			view.Window = view.Window.Minus(loadindex.After(h.reportSec-s.startSec, h.Shown(s.usage)))
		}
	}
	return view
}
