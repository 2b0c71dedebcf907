package factors

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/safefile"
)

// A Claim is this machine's one right to set a cluster's factors, with the record of them.
type Claim struct {
	*Record
	lock net.Listener
	link string
}

// NewClaim fails where another usher on this machine has the claim, whatever its user and data folder.
//
// It keeps a link to the data folder in the user's cache. So where an usher was killed, the next one and
// usher slurm reset find its record from any folder, and take it over.
func NewClaim(config commands.Config, folder string) (*Claim, error) {
	clusterName := config.Value("ClusterName")
	host, _ := os.Hostname() // login nodes share their home folders
	key := sha256.Sum256([]byte(clusterName + " " + config.Value("SlurmctldHost[0]") + " " + config.Value("SlurmctldPort") + " " + host))
	name := fmt.Sprintf("usher-slurm-%x", key[:8])
	// Linux frees an abstract socket when its process dies, and it is the same for a service with a /tmp of its own.
	lock, err := net.Listen("unix", "@"+name)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fault.Usage("another usher on this machine is already ordering this cluster's queue",
			"stop that one, which removes its factors; `ss -xlp | grep "+name+"` shows its process")
	}
	if err != nil {
		return nil, err
	}
	c := &Claim{lock: lock}
	if err := c.open(folder, clusterName, name); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return c, nil
}

func (c *Claim) open(folder, clusterName, name string) (err error) {
	folder = safefile.Resolve(folder)
	c.Record, err = Open(folder, clusterName)
	cache, noHome := os.UserCacheDir()
	if err != nil || noHome != nil {
		return err
	}
	c.link = filepath.Join(cache, "usher", name)
	if earlier, err := os.Readlink(c.link); err == nil && earlier != folder {
		left, err := Open(earlier, clusterName)
		if err == nil {
			err = c.TakeOver(left)
		}
		if err != nil {
			return err
		}
	}
	// The link is a convenience: --data finds the record without it.
	_ = os.Remove(c.link)
	_ = os.MkdirAll(filepath.Dir(c.link), 0o700)
	_ = os.Symlink(folder, c.link)
	return nil
}

// Release gives the claim up. The link stays for as long as factors do.
func (c *Claim) Release() error {
	if c.link != "" && c.Len() == 0 {
		_ = os.Remove(c.link) // as in open
	}
	return c.lock.Close()
}
