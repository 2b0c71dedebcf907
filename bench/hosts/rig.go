//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/usher/usher/internal/seating/experiment"
	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/sshtest"
)

// A rig is the two hosts and a scratch folder, which holds all the state of usher and of parallel.
type rig struct {
	options
	dir      string
	cluster  *sshtest.Cluster
	fleet    *experiment.Fleet
	masters  []*exec.Cmd
	speed    float64
	verdicts []string
	notes    []string
}

func (r *rig) file(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) start(ctx context.Context) (err error) {
	if _, err := exec.LookPath("parallel"); err != nil {
		return errors.New("GNU parallel is not on the PATH")
	}
	if r.dir, err = os.MkdirTemp("", "usher-hosts"); err != nil {
		return err
	}
	if err := finish(exec.CommandContext(ctx, "go", "build", "-o", r.file("usher"), "./cmd/usher")); err != nil { //nolint:gosec // a path of ours
		return err
	}
	syscall.Sync() // or the build's files are written out during the first round, whose jobs each make a file
	if r.cluster, err = sshtest.Start(r.file("hosts"), 2); err != nil {
		return err
	}
	if r.cluster.Hosts[0].Core == r.cluster.Hosts[1].Core {
		return errors.New("two hosts need two cores")
	}
	r.speed = hostload.Speed()
	if err := r.writeFiles(); err != nil {
		return err
	}
	if r.fleet, err = experiment.NewFleet(r.file("usher"), r.cluster.HostsFile, r.file("shared")); err != nil {
		return err
	}
	for _, host := range r.cluster.Hosts {
		if err := r.share(ctx, host.Name); err != nil {
			return err
		}
	}
	return nil
}

// writeFiles gives parallel what it would have on separate machines. Its --load counts the tasks
// that ps lists, so each host gets a ps that lists only its own core's.
func (r *rig) writeFiles() error {
	files := map[string]string{
		"shared": fmt.Sprintf("ControlPath %s/%%n.socket\nInclude %s\n", r.dir, r.cluster.ConfigFile),
		"job":    fmt.Sprintf("#!/bin/sh\n%s load job --cpu-seconds=\"${1#*=}\" && : > %s/\"${1%%=*}\"\n", r.file("usher"), r.file("ended")),
		"ssh-with-ps": fmt.Sprintf("#!/bin/sh\nhost=$1; shift; [ \"$1\" = -- ] && shift\nexec ssh -F %s \"$host\" -- \"PATH=%s/ps-$host:\\$PATH; $*\"\n",
			r.file("shared"), r.dir),
	}
	ps, err := exec.LookPath("ps")
	for _, host := range r.cluster.Hosts {
		err = errors.Join(err, os.Mkdir(r.file("ps-"+host.Name), 0o700))
		files["ps-"+host.Name+"/ps"] = fmt.Sprintf("#!/bin/sh\ntasks=$(%s axH -o psr=,state=,comm=)\necho \"$tasks\" | sed -n 's/^ *%d  *//p'\n", ps, host.Core)
	}
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(r.file(name), []byte(text), 0o700)) //nolint:gosec // scripts
	}
	return err
}

// share opens the connection that ssh -F shared then uses.
func (r *rig) share(ctx context.Context, host string) error {
	master := r.command(context.WithoutCancel(ctx), "ssh", "-F", r.file("shared"), "-M", "-N", host)
	if err := master.Start(); err != nil {
		return err
	}
	r.masters = append(r.masters, master)
	return r.await(ctx, host+".socket")
}

// await waits for a file of the rig to appear.
func (r *rig) await(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(r.file(name)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("waiting for %s: %w", name, ctx.Err())
}

func (r *rig) stop() {
	for _, master := range r.masters {
		_, _ = master.Cancel(), master.Wait()
	}
	if r.cluster != nil {
		_ = r.usher(context.Background(), "hosts", "stop").Run() // else the helper stops once idle
		r.cluster.Stop()
	}
	if r.dir != "" {
		_ = os.RemoveAll(r.dir)
	}
}

// command keeps a program from the user's own settings and state. Its whole group ends with ctx.
func (r *rig) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...) //nolint:gosec // programs of our choosing
	cmd.Dir, cmd.WaitDelay = r.dir, time.Second
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "XDG_RUNTIME_DIR=" + r.dir, "TMPDIR=" + r.dir, "SHELL=/bin/sh"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

func (r *rig) usher(ctx context.Context, args ...string) *exec.Cmd {
	return r.command(ctx, r.file("usher"), args...)
}

func (r *rig) usherRun(ctx context.Context, args ...string) *exec.Cmd {
	return r.usher(ctx, append([]string{"run", "--hosts", r.cluster.HostsFile, "--ssh-config", r.cluster.ConfigFile}, args...)...)
}

// A setting is one way to run GNU parallel.
type setting struct {
	jobs     int // at once on each host
	load     int // no job starts on a host with this many runnable tasks; 0 for no limit
	unshared bool
}

func (s setting) flags() []string {
	flags := []string{fmt.Sprint("-j", s.jobs)}
	if s.load > 0 {
		flags = append(flags, "--load", fmt.Sprint(s.load))
	}
	return flags
}

func (s setting) name() string {
	name := "parallel " + strings.Join(s.flags(), " ")
	if s.unshared {
		name += ", unshared"
	}
	return name
}

func sideNames(usher string, settings []setting) []string {
	names := []string{usher}
	for _, s := range settings {
		names = append(names, s.name())
	}
	return names
}

// parallel runs the job script on each line of its input. It is told the cores, and keeps no output back.
func (r *rig) parallel(ctx context.Context, s setting) *exec.Cmd {
	ssh := "ssh -F " + r.file("shared")
	if s.unshared {
		ssh = "ssh -F " + r.cluster.ConfigFile
	} else if s.load > 0 {
		ssh = r.file("ssh-with-ps")
	}
	logins := "1/" + r.cluster.Hosts[0].Name + ",1/" + r.cluster.Hosts[1].Name
	return r.command(ctx, "parallel", append(s.flags(), "--plain", "--ungroup", "--ssh", ssh, "--sshlogin", logins, r.file("job"), "{}")...)
}

// argument tells the job script its name and its size, in a form that does not tell usher the size.
func (r *rig) argument(name string, idleSec float64) string {
	return fmt.Sprintf("%s=%.4f", name, idleSec*r.speed)
}

// forgetJobs empties the folder in which each job makes a file as it ends.
func (r *rig) forgetJobs() error {
	return errors.Join(os.RemoveAll(r.file("ended")), os.Mkdir(r.file("ended"), 0o700))
}

func finish(cmd *exec.Cmd) error {
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, said)
	}
	return nil
}
