package guides

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/usher/usher/internal/seating/sshtest"
)

func TestGuideBuild(t *testing.T) {
	for _, program := range []string{"make", "git"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	cluster, err := sshtest.Start(t.TempDir(), 3)
	if errors.Is(err, sshtest.ErrUnavailable) {
		t.Skip(err)
	}
	r := newReader(t)
	r.must(err)
	t.Cleanup(cluster.Stop)

	config := []byte("Include " + cluster.ConfigFile + "\n")
	for i, host := range cluster.Hosts {
		config = fmt.Appendf(config, "Host build%d\n  Port %d\n", i+1, host.Port)
		r.must(os.MkdirAll(filepath.Join(host.Home, "src/app"), 0o700))
	}
	// ssh finds its config by the account, not by HOME, so the reader's ssh is told of it.
	ssh, err := exec.LookPath("ssh")
	r.must(err)
	r.must(os.WriteFile(filepath.Join(r.home, "ssh_config"), config, 0o600))
	r.must(os.WriteFile(filepath.Join(r.home, "ssh"), fmt.Appendf(nil, "#!/bin/sh\nexec %q -F %q \"$@\"\n", ssh, r.home+"/ssh_config"), 0o700))
	r.prelude = `PATH=$HOME:$PATH; trap 'usher hosts stop' EXIT; mkdir app; cd app`
	r.follow("docs/guides/build-machines.md")
}
