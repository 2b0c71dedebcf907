package dispatcher

import (
	"context"
	"net"
	"time"

	"github.com/usher/usher/internal/seating/wire"
)

const statusTimeout = 4 * time.Second

func (h *helper) status(client net.Conn, pool Pool) {
	for _, answer := range h.statusReplies(pool) {
		_ = wire.Send(client, answer)
	}
}

func (h *helper) statusReplies(pool Pool) (replies []reply) {
	ctx, cancel := context.WithTimeout(h.serving, statusTimeout)
	defer cancel()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	links, release := h.use(pool)
	defer release()
	for since, isUnsettled := time.Now(), true; isUnsettled; {
		isUnsettled = false
		for _, l := range links {
			isUnsettled = l.session == nil && l.mayRecover(since) || isUnsettled
		}
		isUnsettled = isUnsettled && h.await(ctx)
	}
	if h.serving.Err() != nil {
		return nil
	}

	for _, notice := range h.takeWarning() {
		replies = append(replies, reply{Notice: notice})
	}
	hosts := make([]HostStatus, len(links))
	for i, l := range links {
		host := HostStatus{Name: l.host.Name, Labels: pool.Hosts[i].Labels, Jobs: len(l.jobs)}
		if host.Health, host.Problem = l.health(); host.Health == Up {
			host.Report, host.Index = l.report, h.balancer.Index(h.nowSec(), l.name)
		}
		hosts[i] = host
	}
	return append(replies, reply{Hosts: hosts})
}
