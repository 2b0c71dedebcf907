package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAJobGetsTheToolchainOfALoginInAnyShell(t *testing.T) {
	for shell, profile := range map[string][2]string{
		"bash": {".bash_profile", "echo Welcome; export PATH=$HOME/tools:$PATH CC=mycc"},
		"zsh":  {".zprofile", "echo Welcome; export PATH=$HOME/tools:$PATH CC=mycc"},
		"tcsh": {".login", "echo Welcome; setenv PATH $HOME/tools:$PATH; setenv CC mycc\n"},
		"fish": {".config/fish/config.fish", "echo -n Welcome; if status is-login; set PATH $HOME/tools $PATH; set -x CC mycc; end"},
	} {
		t.Run(shell, func(t *testing.T) {
			path, err := exec.LookPath(shell)
			if err != nil {
				t.Skip(err)
			}
			r := newRig(t, 1)
			home := r.Hosts[0].Home
			write(t, filepath.Join(home, profile[0]), profile[1], 0o600)
			write(t, filepath.Join(home, "tools/mycc"), "#!/bin/sh\necho $CC ${USHER_AGENT-ran}", 0o700)
			r.relogin(r.Hosts[0], "export SHELL="+path+`; exec $SHELL -c "$SSH_ORIGINAL_COMMAND"`)
			r.warm()
			r.want(r.run("mycc"), result{stdout: "mycc ran\n"})
			// A script with what is special inside this shell's quotes arrives whole.
			if err := r.dial("absent"); err != nil && !strings.HasPrefix(err.Error(), "usher is not installed there") {
				t.Error(err)
			}
		})
	}
}

func TestAProfileThatReadsItsInputOrStartsAnotherShell(t *testing.T) {
	for _, profile := range []string{"read answer; export CC=my${answer}cc", "cat; export CC=mycc", "export CC=mycc; exec sh"} {
		t.Run(profile[:4], func(t *testing.T) {
			r := newRig(t, 1)
			write(t, filepath.Join(r.Hosts[0].Home, ".profile"), profile, 0o600)
			r.relogin(r.Hosts[0], "export SHELL=/bin/sh")
			r.warm()
			r.want(r.run("sh", "-c", "echo $CC"), result{stdout: "mycc\n"})
		})
	}
}

func TestAJobGivenUpDuringASlowLoginNeverStarts(t *testing.T) {
	r := newRig(t, 1)
	home := r.Hosts[0].Home
	exists := func(name string) bool { _, err := os.Stat(filepath.Join(home, name)); return err == nil }
	write(t, filepath.Join(home, ".profile"), "cd; touch waiting; until [ -e go ]; do sleep 0.05; done", 0o600)
	r.relogin(r.Hosts[0], "export SHELL=/bin/sh")
	r.warm()
	j := r.start(`: >"$HOME/ran"`)
	eventually(t, "the profile runs", func() bool { return exists("waiting") })
	must(t, j.Process.Kill())
	j.wait()
	eventually(t, "the job is over", func() bool { return r.status()[0].Jobs == 0 })
	write(t, filepath.Join(home, "go"), "", 0o600)
	r.want(r.run("true"), result{})
	if exists("ran") {
		t.Error("it started")
	}
}

func TestAProfileThatFailsLeavesTheSessionsEnvironment(t *testing.T) {
	r := newRig(t, 1)
	write(t, filepath.Join(r.Hosts[0].Home, ".profile"), "exit 1", 0o600)
	r.relogin(r.Hosts[0], "export SHELL=/bin/sh KEPT=yes")
	r.warm()
	r.wantNotice(r.run("sh", "-c", "test $KEPT = yes"), 0, "login profile failed")
	r.wantNotice(r.run("echo hi"), 127, "leave out the quotes")
}

func TestAConfigMeantForPeopleOrTunnels(t *testing.T) {
	r := newRig(t, 1)
	extra := filepath.Join(r.dir, "extra")
	write(t, extra, "RequestTTY force\nRemoteCommand tmux\nSessionType none\nStdinNull yes\nForkAfterAuthentication yes\n"+
		"PermitLocalCommand yes\nLocalCommand touch ran\nControlMaster auto\nControlPersist 1\nControlPath shared-%p\n", 0o600)
	if exec.Command("ssh", "-G", "-F", extra, "host0").Run() != nil {
		t.Skip("this ssh is older than some of the options")
	}
	write(t, r.ConfigFile, "Include "+extra+"\n"+read(t, r.ConfigFile), 0o600)
	r.warm()
	r.want(r.feed("in\r\n", r.on("run", "cat")...), result{stdout: "in\r\n"})
	if left, _ := os.ReadDir(r.dir); len(left) != 1 {
		t.Errorf("ssh left %v", left)
	}
}

func TestARefusedLoginSaysWhatToDo(t *testing.T) {
	r := newRig(t, 1)
	config, known := read(t, r.ConfigFile), filepath.Join(r.dir, "known")
	otherKey := "sshtest " + read(t, filepath.Join(filepath.Dir(r.ConfigFile), "user_key.pub"))
	for _, c := range []struct{ options, known, want string }{
		{"LogLevel QUIET\nUserKnownHostsFile " + known, "", "accept it with: ssh -F " + r.ConfigFile + " host0 true"},
		{"UserKnownHostsFile " + known, otherKey, "its host key has changed"},
		{"LogLevel DEBUG3\nPubkeyAuthentication no", "", "Permission denied (publickey); usher cannot ask"},
		{fmt.Sprintf("Host host0\n ProxyJump jump\nHost jump\n Port %d\n UserKnownHostsFile %s", r.Hosts[0].Port, known), "", "is not known yet"},
	} {
		write(t, known, c.known, 0o600)
		write(t, r.ConfigFile, c.options+"\n"+config, 0o600)
		r.wantNotice(r.usher(r.on("hosts setup")...), 1, c.want)
	}
}
