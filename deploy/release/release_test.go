package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
)

// shell runs a script in a folder, with nothing of the test's environment but the PATH.
func shell(t *testing.T, folder, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = folder, []string{"PATH=" + folder + "/bin:" + os.Getenv("PATH"), "HOME=" + folder}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestAnArchiveInstallsAndRuns(t *testing.T) {
	folder := t.TempDir()
	r := release{root: "../..", version: "v9.8.7", date: time.Unix(1e9, 0)}
	if err := r.writeAll(folder, []string{runtime.GOOS + "/" + runtime.GOARCH}); err != nil {
		t.Fatal(err)
	}
	shell(t, folder, `tar -xzf usher_v9.8.7_*.tar.gz; mv usher_*/ unpacked; mkdir bin; mv unpacked/usher unpacked/usher-kube bin`)

	for _, c := range []struct{ needs, script, want string }{
		{"", `usher version`, `^usher version v9\.8\.7 \(`},
		{"", `usher backtest example`, `auto earns \d+% more than admit-all`},
		{"", `usher run -- printf %s "a b"`, `a b$`},
		{"", `usher kube --help`, `--kubeconfig FILE`},
		{"", `source unpacked/completions/usher.bash; complete -p usher`, `-F __start_usher usher`},
		{"", `cat unpacked/licenses/{go,uplot,modernc.org/sqlite,k8s.io/api}/LICENSE`, `Copyright`},
		{"", `ls unpacked/monitoring`, `^alerts.yaml\ngrafana.json\n$`},
		{"sha256sum", `sha256sum -c SHA256SUMS`, `OK\n$`},
		{"groff", `groff -man -Tascii -P-cbou unpacked/man/man1/usher-kube.1`, `--bind-timeout="?DURATION`},
		{"groff", `groff -man -Tascii -P-cbou unpacked/man/man1/usher-plan.1`, `(?m)^ +nodes:\n +- \{name: old`},
		{"systemd-analyze", `sed -i "s|/usr/local|$PWD|" unpacked/systemd/*; systemd-analyze verify --man=no unpacked/systemd/*`, `^$`},
	} {
		t.Run(c.script, func(t *testing.T) {
			if _, err := exec.LookPath(c.needs); c.needs != "" && err != nil {
				t.Skip(err)
			}
			if got := shell(t, folder, c.script); !regexp.MustCompile(c.want).MatchString(got) {
				t.Errorf("printed no %s:\n%s", c.want, got)
			}
		})
	}

	t.Run("the unit's command serves, and stops cleanly", func(t *testing.T) {
		unit, err := os.ReadFile(filepath.Join(r.root, "deploy/systemd/usher.service"))
		if err != nil {
			t.Fatal(err)
		}
		start := regexp.MustCompile(`(?m)^ExecStart=(.*)$`).FindStringSubmatch(string(unit))[1]
		start = strings.NewReplacer("/usr/local/", "", "/etc/usher/", "").Replace(start)
		shell(t, folder, `usher init cluster.yaml; OPTIONS="--shadow --listen 127.0.0.1:0"
			`+start+` >log 2>&1 &
			until grep -q listening log; do kill -0 $!; sleep 0.1; done
			kill -TERM $!; wait $!; test -d usher-data`)
	})
}

func TestTheSameFilesGiveTheSameArchive(t *testing.T) {
	f := files{"usher": []byte("program"), "a": nil, "docs/b": []byte("b"), "docs/c": []byte("c")}
	first, _ := pack("usher_v1", f, time.Unix(1e9, 0))
	for range 10 {
		if again, err := pack("usher_v1", f, time.Unix(1e9, 0)); err != nil || !bytes.Equal(first, again) {
			t.Fatalf("packed differently: %v", err)
		}
	}
}
