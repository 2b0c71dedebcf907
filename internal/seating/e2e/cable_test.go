package e2e

import (
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/usher/usher/internal/seating/sshtest"
)

// A cable is the network between the user and one host.
type cable struct {
	isUnplugged    atomic.Bool
	cutAfter       atomic.Int64 // bytes from the host, on each connection; 0 for never
	cutUploadAfter atomic.Int64 // bytes from the user, once
	cuts           atomic.Int64
	mutex          sync.Mutex
	conns          []net.Conn
	isDead         *atomic.Bool // for the present connections
}

func (r *rig) cable(host *sshtest.Host) *cable {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(r.t, err)
	c := &cable{isDead: &atomic.Bool{}}
	r.t.Cleanup(func() { _ = listener.Close(); c.cut() })
	port := listener.Addr().(*net.TCPAddr).Port
	write(r.t, r.ConfigFile, fmt.Sprintf("Host %s\n  Port %d\n%s", host.Name, port, read(r.t, r.ConfigFile)), 0o600)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", host.Port))
			if err != nil {
				_ = near.Close()
				continue
			}
			c.mutex.Lock()
			c.conns = append(c.conns, near, far)
			go c.carry(far, near, c.isDead, &c.cutUploadAfter)
			go c.carry(near, far, c.isDead, &c.cutAfter)
			c.mutex.Unlock()
		}
	}()
	return c
}

func (c *cable) carry(to, from net.Conn, isDead *atomic.Bool, limit *atomic.Int64) {
	for chunk, carried := make([]byte, 16<<10), int64(0); !c.isUnplugged.Load(); {
		n, err := from.Read(chunk)
		if isDead.Load() {
			_, _ = io.Copy(io.Discard, from)
			return
		}
		if carried += int64(n); limit.Load() > 0 && carried > limit.Load() {
			c.cutUploadAfter.Store(0)
			c.cuts.Add(1)
			break
		}
		if _, writeErr := to.Write(chunk[:n]); err != nil || writeErr != nil {
			break
		}
	}
	_, _ = to.Close(), from.Close()
}

// cut closes the connections, and both ends notice.
func (c *cable) cut() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}

// unplug also lets no new connection through.
func (c *cable) unplug() {
	c.isUnplugged.Store(true)
	c.cut()
}

// goSilent drops all that the present connections carry, and neither end is told: as when a lid is closed.
func (c *cable) goSilent() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.isDead.Store(true)
	c.isDead = &atomic.Bool{}
}
