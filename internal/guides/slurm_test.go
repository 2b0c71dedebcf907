package guides

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/usher/usher/internal/testrun/slurmtest"
)

// These stand in for root and for systemd. systemctl runs the unit's own command lines, and returns once usher has
// set its first factor.
const withoutSystemd = `
sudo() { "$@"; }
unit() { sed -n "s|^$1=-\?/usr/local/bin/|bin/|p" units/usher-slurm.service | sed "s|%S|$PWD/lib|"; }
systemctl() {
	if [ "$1" = enable ]; then
		wait # for the shadow to end
		eval "$(unit ExecStart) 2>journal &"
		for _ in $(seq 900); do sprio -h -o %S | grep -qvx ' *0' && return; sleep 0.1; done
		cat journal >&2
		return 1
	fi
	kill $! && wait $! && eval "$(unit ExecStopPost)"
}
mkdir bin units
cp "$(command -v usher)" .
`

func TestSlurmGuide(t *testing.T) {
	r := newReader(t)
	site := slurmtest.Start(t, slurmtest.Config{
		Nodes: []slurmtest.Node{{Name: "g1", CPUs: 2, MemoryMiB: 8000, GPUs: 2, GPUModel: "a100"}},
		Lines: []string{"PartitionName=gpu Nodes=g1 Default=YES MaxTime=600", "PriorityType=priority/multifactor", "PriorityWeightAge=1000"},
	})
	site.Submit("sleep 1", "--array", "1-2", "--gres", "gpu:1", "-t", "5")
	site.Drain()
	site.AwaitAccounts(2)
	site.Submit("sleep 600", "--exclusive", "-t", "20")
	overruled := site.Submit("true", "--exclusive", "-t", "600")
	site.Submit("true", "-t", "1")

	listen := "--listen 127.0.0.1:" + r.port
	r.env = append(r.env, "SLURM_CONF="+site.Conf, "OPTIONS="+listen)
	r.must(os.CopyFS(filepath.Join(r.folder, "systemd"), os.DirFS(root+"/deploy/systemd")))
	r.prelude = withoutSystemd
	r.inPlaceOf = []string{
		"4711", overruled, "slurm --shadow", "slurm --shadow " + listen, "user usher", "user nobody",
		"/usr/local/bin/", "bin/", "/etc/systemd/system/", "units/", "/var/lib/", "lib/",
	}
	r.follow("docs/guides/slurm.md")
	if got := strings.Join(strings.Fields(site.Run("sprio", "-h", "-o", "%S")), " "); got != "5000 0" {
		t.Errorf("at the end the site factors are %s, where only the admin's should be left", got)
	}

	// The GPU guide goes on with its samples, so its export is tried here.
	guide, err := os.ReadFile(root + "/docs/guides/gpu-cluster.md")
	r.must(err)
	export := blocksOf(string(guide))[0].text
	r.must(r.bash("set -e\n" + export + "usher convert slurm-jobs.txt --cluster slurm-nodes.txt --out jobs.csv; test $(wc -l <jobs.csv) -ge 3"))
}
