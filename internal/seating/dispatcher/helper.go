package dispatcher

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/usher/usher/internal/seating/balance"
	"github.com/usher/usher/internal/seating/remote"
	"github.com/usher/usher/internal/seating/wire"
)

// IdleTimeout is how long a host's session, and the helper, outlast their last use.
const IdleTimeout = 10 * time.Minute

const (
	tidyEvery      = 500 * time.Millisecond
	saveEvery      = 5 * time.Second // at most
	requestTimeout = time.Minute
)

type helper struct {
	paths   paths
	program remote.Program
	began   time.Time
	life    context.Context // ends when the helper exits
	serving context.Context // ends when it retires: it then only attends the jobs that it has
	retire  context.CancelFunc
	deaf    chan struct{} // closed once the socket is
	linking sync.WaitGroup

	mutex       sync.Mutex // guards what follows, and the links
	changed     chan struct{}
	links       map[linkKey]*link
	balancer    *balance.Balancer
	sameProgram map[stamp]bool
	lines       map[lineKey][]*search // that wait for a core, oldest first
	clients     int
	jobs        int
	lastClient  time.Time
	warning     string // for the next client
	stoppers    []net.Conn

	maySave, hasLearned, saveFailed bool
	savedAt                         time.Time
}

// Serve is the helper process. It returns when it is idle, stopped or replaced and its jobs have ended.
func Serve(ctx context.Context, state string, idle time.Duration) error {
	lock, listener, err := inherit()
	if err != nil {
		return err
	}
	// A hang-up that nohup had ignored would otherwise stay ignored in every job on this machine.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	h := &helper{
		paths: pathsIn(state), began: time.Now(), lastClient: time.Now(),
		deaf: make(chan struct{}), changed: make(chan struct{}), links: map[linkKey]*link{}, lines: map[lineKey][]*search{},
	}
	own, err := ownStamp()
	if err != nil {
		return err
	}
	if h.program, err = remote.Identify(own.Path); err != nil {
		return err
	}
	h.sameProgram = map[stamp]bool{own: true}
	h.balancer, h.maySave, h.warning = loadModel(h.paths.model)
	var exit context.CancelFunc
	h.life, exit = context.WithCancel(ctx)
	h.serving, h.retire = context.WithCancel(h.life)

	go h.accept(listener)
	h.keepHouse(lock, idle)
	// The order matters: a successor starts once the lock is free, and must find the model saved.
	_ = listener.Close()
	close(h.deaf)
	h.save()
	if h.ownsFiles(lock) {
		_ = os.Remove(h.paths.socket)
	}
	_ = lock.Close()

	h.mutex.Lock()
	for h.clients > 0 && h.await(h.life) {
		h.dropUnusedLinks(0)
	}
	h.mutex.Unlock()
	exit()
	h.linking.Wait()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, conn := range h.stoppers {
		_ = conn.Close()
	}
	return nil
}

// keepHouse returns when the helper should retire.
func (h *helper) keepHouse(lock *os.File, idle time.Duration) {
	defer h.retire()
	for ticks := time.Tick(tidyEvery); ; {
		select {
		case <-h.serving.Done():
			return
		case <-ticks:
		}
		h.mutex.Lock()
		h.dropUnusedLinks(idle)
		isIdle := h.clients == 0 && len(h.links) == 0 && time.Since(h.lastClient) > idle
		isSaveDue := time.Since(h.savedAt) > saveEvery
		h.wake() // time alone turns a host silent
		h.mutex.Unlock()
		if isIdle || !h.ownsFiles(lock) {
			return
		}
		if isSaveDue {
			h.save()
		}
	}
}

// ownsFiles is false once someone has removed the lock or the socket, so that no client can get here.
func (h *helper) ownsFiles(lock *os.File) bool {
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(h.paths.lock)
	_, socketErr := os.Stat(h.paths.socket)
	return errors.Join(heldErr, namedErr, socketErr) == nil && os.SameFile(held, named)
}

func (h *helper) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, for now
			time.Sleep(tidyEvery)
			continue
		}
		h.count(&h.clients, 1)
		go func() {
			defer h.count(&h.clients, -1)
			h.serve(conn)
		}()
	}
}

func (h *helper) count(counter *int, change int) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	*counter += change
	h.lastClient = time.Now()
	h.wake()
}

func (h *helper) serve(conn net.Conn) {
	_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
	r, err := wire.Receive[request](conn)
	_ = conn.SetReadDeadline(time.Time{})
	if err == nil && r.Verb == stopVerb {
		h.stop(conn)
		return
	}
	defer conn.Close()
	defer func() {
		if h.serving.Err() != nil {
			<-h.deaf // or a client that is dropped would come straight back
		}
	}()
	switch {
	case err != nil:
	case !h.isSameProgram(r.Program):
		h.retire()
	case r.Verb == seatVerb:
		h.join(conn, r, (*search).run)
	case r.Verb == attachVerb && r.Offer.Verb == wire.Release:
		h.release(conn, r)
	case r.Verb == attachVerb:
		h.join(conn, r, (*search).attach)
	case r.Verb == statusVerb:
		h.status(conn, r.Pool)
	}
}

// stop keeps the connection open until the helper exits, which is how the client learns of that.
func (h *helper) stop(conn net.Conn) {
	h.mutex.Lock()
	h.stoppers = append(h.stoppers, conn)
	answer := reply{Jobs: h.jobs}
	h.mutex.Unlock()
	h.retire()
	_ = wire.Send(conn, answer)
}

func (h *helper) isSameProgram(client stamp) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !h.sameProgram[client] {
		// A copy of this build will do, as long as the file that agents start from is still there.
		other, err := remote.Identify(client.Path)
		_, ownErr := os.Stat(h.program.Path)
		h.sameProgram[client] = err == nil && ownErr == nil && other.Digest == h.program.Digest
	}
	return h.sameProgram[client]
}

// nowSec is Unix time, but one that never steps back.
func (h *helper) nowSec() float64 { return float64(h.began.Unix()) + time.Since(h.began).Seconds() }

// wake tells all who await that something has changed. The caller holds the mutex.
func (h *helper) wake() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// await lets go of the mutex until something changes. It is false if the context ends first.
func (h *helper) await(ctx context.Context) bool {
	changed := h.changed
	h.mutex.Unlock()
	defer h.mutex.Lock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
