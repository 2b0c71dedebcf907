package dispatcher

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/remote"
)

// DefaultHostTimeout is how long a host may be silent before its jobs count as lost.
const DefaultHostTimeout = 20 * time.Second

// DefaultHostsFile returns the path of the user's own hosts file, and whether there is one.
func DefaultHostsFile() (path string, exists bool) {
	folder := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(folder) {
		// Never relative: without a HOME, the working directory must not name the hosts.
		folder = filepath.Join("/", os.Getenv("HOME"), ".config")
	}
	path = filepath.Join(folder, "usher", "hosts")
	_, err := os.Lstat(path)
	return path, err == nil
}

// NewPool reads a hosts file; without one, the pool is this machine. The ssh config is optional too.
func NewPool(hostsFile, sshConfig string, hostTimeout time.Duration) (pool Pool, err error) {
	pool = Pool{Hosts: []remote.Host{{Name: remote.Local}}, SSH: remote.SSH{Env: os.Environ(), Timeout: hostTimeout}}
	if hostsFile != "" {
		if pool.Hosts, err = remote.ReadHosts(hostsFile); err != nil {
			return pool, err
		}
	}
	pool.SSH.Program, _ = exec.LookPath("ssh") // its absence matters only to a host that needs it
	pool.SSH.Directory, _ = os.Getwd()

	var config []byte
	switch sshConfig {
	case "":
		config, _ = os.ReadFile(filepath.Join("/", os.Getenv("HOME"), ".ssh", "config"))
	case "none": // as ssh takes it
		pool.SSH.Config = os.DevNull
	default:
		if pool.SSH.Config, err = filepath.Abs(sshConfig); err != nil {
			return pool, err
		}
		if config, err = readConfig(sshConfig); err != nil {
			return pool, err
		}
	}
	pool.ConfigDigest = fmt.Sprintf("%x", sha256.Sum256(config))
	return pool, nil
}

func readConfig(path string) (config []byte, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && path != os.DevNull {
		return nil, fault.At(path, 0, "is not a regular file", "name a file that ssh can read each time that it connects")
	}
	config, err = os.ReadFile(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fault.At(path, 0, "cannot be read: "+cause.Err.Error(), "check the path given to --ssh-config")
	}
	return config, err
}
