// Package sshtest runs real sshd processes on loopback, as hosts for tests and experiments.
// They have their own keys, homes and client config, and read nothing of the user's.
package sshtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
)

// ErrUnavailable means that this machine cannot run the hosts. Tests skip on it.
var ErrUnavailable = errors.New("sshtest needs Linux, with sshd, ssh, ssh-keygen and taskset")

// Cluster is a set of running hosts.
type Cluster struct {
	Hosts      []*Host
	ConfigFile string // for ssh -F and usher's --ssh-config
	HostsFile  string // lists every host
}

// Start starts count hosts, named host0, host1 and so on, with their files under directory.
// Each is pinned to its own core, for as long as there are cores; then they are dealt out again.
func Start(directory string, count int) (cluster *Cluster, err error) {
	sshd, err := findPrograms()
	if err != nil {
		return nil, err
	}
	cores, err := allowedCores()
	if err != nil {
		return nil, err
	}
	if directory, err = filepath.Abs(directory); err != nil {
		return nil, err
	}
	if err := prepare(directory); err != nil {
		return nil, err
	}
	cluster = &Cluster{ConfigFile: filepath.Join(directory, "ssh_config"), HostsFile: filepath.Join(directory, "hosts")}
	for i := 0; i < count && err == nil; i++ {
		name := fmt.Sprint("host", i)
		host := &Host{Name: name, Core: cores[i%len(cores)], Home: filepath.Join(directory, name), sshd: sshd, keys: directory}
		cluster.Hosts = append(cluster.Hosts, host)
		err = host.Start()
	}
	if err == nil {
		err = cluster.writeClientFiles(directory)
	}
	if err != nil {
		cluster.Stop()
		return nil, err
	}
	return cluster, nil
}

// Stop kills every host, and all that runs on it.
func (c *Cluster) Stop() {
	for _, host := range c.Hosts {
		host.Kill()
	}
}

func findPrograms() (sshd string, err error) {
	for _, program := range []string{"ssh", "ssh-keygen", "taskset"} {
		if _, err := exec.LookPath(program); err != nil {
			return "", ErrUnavailable
		}
	}
	for _, place := range []string{"sshd", "/usr/sbin/sshd"} {
		if path, err := exec.LookPath(place); err == nil {
			return path, nil
		}
	}
	return "", ErrUnavailable
}

func prepare(directory string) error {
	if os.Getuid() == 0 {
		// A root sshd insists on this empty folder, which its service would otherwise make.
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil { //nolint:gosec // the mode that the service gives it
			return err
		}
	}
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	for _, key := range []string{"host_key", "user_key"} {
		path := filepath.Join(directory, key)
		_ = os.Remove(path)
		keygen := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path) //nolint:gosec // a path of ours
		if output, err := keygen.CombinedOutput(); err != nil {
			return fmt.Errorf("ssh-keygen: %w: %s", err, output)
		}
	}
	return nil
}

func (c *Cluster) writeClientFiles(directory string) error {
	account, err := user.Current()
	if err != nil {
		return err
	}
	hostKey, err := os.ReadFile(filepath.Join(directory, "host_key.pub"))
	if err != nil {
		return err
	}
	var config, names strings.Builder
	for _, host := range c.Hosts {
		fmt.Fprintf(&config, "Host %s\n  Port %d\n", host.Name, host.Port)
		fmt.Fprintln(&names, host.Name)
	}
	knownHosts := filepath.Join(directory, "known_hosts")
	fmt.Fprintf(&config, `Host *
  HostName 127.0.0.1
  User %s
  IdentityFile %q
  IdentitiesOnly yes
  IdentityAgent none
  HostKeyAlias sshtest
  UserKnownHostsFile %q
  GlobalKnownHostsFile /dev/null
  StrictHostKeyChecking yes
  KexAlgorithms curve25519-sha256
  BatchMode yes
`, account.Username, filepath.Join(directory, "user_key"), knownHosts)
	return errors.Join(
		os.WriteFile(knownHosts, append([]byte("sshtest "), hostKey...), 0o600),
		os.WriteFile(c.ConfigFile, []byte(config.String()), 0o600),
		os.WriteFile(c.HostsFile, []byte(names.String()), 0o600))
}
