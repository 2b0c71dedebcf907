package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// fake gives a host a script in place of a program.
func (r *rig) fake(host int, program, script string) {
	write(r.t, filepath.Join(r.Hosts[host].Home, program), "#!/bin/sh\n"+script, 0o700)
	r.relogin(r.Hosts[host], `PATH="$HOME:$PATH"`)
}

// hostsUsed runs enough jobs at once to reach every host that may take them.
func (r *rig) hostsUsed(flags string) string {
	used := strings.Fields(r.batch(flags, "sleep 0.1; "+sayHost, "a b c d").stdout)
	slices.Sort(used)
	return strings.Join(slices.Compact(used), " ")
}

func TestRequirements(t *testing.T) {
	r := newRig(t, 2)
	r.fake(1, "nvidia-smi", `printf 'GPU %s: Tesla T4 (UUID: GPU-%s)\n' 0 aa 1 bb`)
	write(t, r.HostsFile, "@Fast+ci/host0\n@ci/3/host1\n", 0o600)
	r.warm()
	for flags, want := range map[string]string{
		"--host host1": "host1", "--host host0": "host0", "--need fast,ci": "host0", "--need gpu=2": "host1", "--host host0 --need memory=1Mi,system=linux": "host0",
	} {
		if got := r.hostsUsed(flags); got != want {
			t.Errorf("%s: ran on %q, want %q", flags, got, want)
		}
	}
	r.want(r.usher("run", "--ssh-config", r.ConfigFile, "--host", "host1", "sh", "-c", sayHost), result{stdout: "host1\n"})
	r.wantNotice(r.run("--host", "hots1", "true"), 2, "not in the hosts file")
	r.wantNotice(r.run("--need", "slow", "true"), 2, "the hosts file has")
	r.wantNotice(r.run("--need", "gpu=3", "true"), 1, "host1: has 2 GPUs")
	r.wantNotice(r.run("--need", "memory=100Ti", "true"), 1, "host0: has only")
	r.wantNotice(r.run("--need", "system=macOS", "--host", "host0", "true"), 1, "not darwin")

	got := r.batch("--need gpu -j3", "mkdir $CUDA_VISIBLE_DEVICES && sleep 0.2 && rmdir GPU-$(echo $CUDA_VISIBLE_DEVICES | grep -o 'aa$\\|bb$')", "a b c d")
	if got.code != 0 {
		t.Errorf("no two jobs may share a GPU: %#v", got)
	}
}

func TestAHostOfAnotherSystem(t *testing.T) {
	r := newRig(t, 2)
	r.fake(1, "uname", "echo Darwin riscv64")
	write(t, filepath.Join(r.dir, "source"), "", 0o600)
	write(t, filepath.Join(r.dir, "bin/program"), read(t, "/bin/true"), 0o700)
	r.warm()
	r.wantNotice(r.run("true"), 0, "passing over host1: is darwin/riscv64")
	for flags, want := range map[string]string{
		"": "host0", "--send source": "host0", "--host host1": "", "--host host1 --send bin": "",
		"--host host1 --send source": "host1", "--host host1 --workdir .": "host1", "--need system=darwin": "host1", "--host host1 --need system=any": "host1",
	} {
		if got := r.hostsUsed(flags); got != want {
			t.Errorf("%q: ran on %q, want %q", flags, got, want)
		}
	}
}
