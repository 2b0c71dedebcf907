package scontrol_test

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/scontrol"
)

const listing = `NodeName=gpu01 Arch=x86_64 CoresPerSocket=32
   CPUAlloc=8 CPUEfctv=62 CPUTot=64 CPULoad=0.97
   Gres=gpu:a100:4(S:0,2),shard:a100:32(S:0,2)
   OS=Linux 5.15.0-133-generic #144-Ubuntu SMP
   RealMemory=516096 AllocMem=0 FreeMem=N/A Sockets=2 Boards=1
   CoreSpecCount=2 MemSpecLimit=4096
   State=MIXED ThreadsPerCore=1
   Partitions=gpu,debug
   CfgTRES=cpu=62,mem=504G,billing=62,gres/gpu=4

NodeName=gpu02 CPUEfctv=62 CPUTot=64 Gres=gpu:a100:2(S:0),gpu:a100:2(S:1) RealMemory=512000 State=IDLE*+DRAIN Partitions=debug,gpu CfgTRES=cpu=62,gres/gpu=4 Reason=Low RealMemory=1 [root@2025-01-01T00:00:00]
NodeName=gpu03 CPUTot=16 Gres=gpu:2,gpu:v100 RealMemory=64000 State=IDLE Partitions="old" CfgTRES=cpu=16,mem=64000M
NodeName=001 CPUTot=8 Gres=(null) RealMemory=1024 State=IDLE Partitions=cpu
NodeName=login CPUTot=8 Gres=(null) RealMemory=1024 State=IDLE
NodeName=next CPUTot=8 Gres=(null) RealMemory=1024 State=FUTURE Partitions=cpu
`

const pools = `nodes:
  - name: "gpu"
    count: 2
    capacity: {cpu: 62, memory: 512000Mi, gpu: 4}
    labels: {partition: "debug gpu", model: "a100"}
  - name: "gpu_2"
    count: 1
    capacity: {cpu: 16, memory: 64000Mi, gpu: 3}
    labels: {partition: "\"old\"", model: "v100"}
  - name: "node"
    count: 1
    capacity: {cpu: 8, memory: 1024Mi}
    labels: {partition: "cpu"}
`

func TestNodesThatAreAlikeShareAPool(t *testing.T) {
	for _, text := range []string{listing, strings.ReplaceAll(listing, "\n", "\r"), "$ scontrol show nodes\n\n" + strings.ReplaceAll(listing, "\n", " \r\n")} {
		yaml, notices, err := scontrol.Convert("nodes.txt", strings.NewReader(text))
		if err != nil || !strings.HasSuffix(string(yaml), pools) || !scontrol.Detect([]byte(text)) {
			t.Fatalf("got %v and\n%s", err, yaml)
		}
		if s, err := config.Parse("cluster.yaml", yaml); err != nil || s.Cluster.Nodes() != 4 {
			t.Errorf("the cluster file gives %v, %v", s, err)
		}
		if len(notices) != 3 || !strings.Contains(notices[0], "login") || !strings.Contains(notices[0], "next") ||
			!strings.Contains(notices[1], "gpu02") || !strings.Contains(notices[2], "gpu03") {
			t.Errorf("the notices are %q", notices)
		}
	}
}

func TestBadListingsNameTheLineAndTheCause(t *testing.T) {
	const node = "NodeName=a CPUTot=1 RealMemory=1 Partitions=p"
	for text, want := range map[string]string{
		"PARTITION AVAIL TIMELIMIT NODES STATE NODELIST": "lists no node",
		"NodeName=gpu[01-04] CPUs=64 RealMemory=1000":    "not slurm.conf",
		node + "\n" + node:                                    `nodes.txt:2: node "a" is already on line 1`,
		node + "\nNodeName=b CPUTot=4":                        "nodes.txt:2: the node has no RealMemory",
		node + " Gres=gpu:a100:-1":                            `GPUs "-1" is not a whole number`,
		node + "\n" + strings.Repeat("x", 2<<20):              "nodes.txt:2: the line is over 1 MiB",
		"NodeName=a CPUTot=1e99 RealMemory=1 Partitions=main": `CPUTot "1e99"`,
	} {
		if _, _, err := scontrol.Convert("nodes.txt", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add(listing)
	f.Fuzz(func(t *testing.T, text string) {
		yaml, _, err := scontrol.Convert("nodes.txt", strings.NewReader(text))
		if err != nil {
			return
		}
		// The file may pass a limit of clusters, but no text of the listing may change its structure.
		if s, err := config.Parse("cluster.yaml", yaml); err == nil && len(s.Cluster.Pools) != strings.Count(string(yaml), "\n  - name: ") {
			t.Errorf("%d pools are read from\n%s", len(s.Cluster.Pools), yaml)
		}
	})
}
