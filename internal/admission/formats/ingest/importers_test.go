package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/formats/ingest"
)

const sacctSample = `JobID|JobName|Account|User|State|Submit|Start|End|Elapsed|Timelimit|NNodes|NCPUS|ReqMem|AllocTRES|Comment
1|a|b|"c|phys|ann|COMPLETED|1970-01-02T00:00:00|1970-01-02T00:01:00|1970-01-02T01:01:00|01:00:00|1-00:00:00|2|16|4Gn|cpu=16,mem=8G,node=2,gres/gpu=2,gres/gpu:a100=2,gres/gpumem=0|x|y
1.batch|batch|phys||COMPLETED|1970-01-02T00:01:00|1970-01-02T00:01:00|1970-01-02T01:01:00|01:00:00||1|8||cpu=8,mem=4G,node=1|
2|c|chem|bo|RUNNING|1970-01-02T00:00:10|1970-01-02T00:00:10|Unknown|05:00|Partition_Limit|1|4|512Mc||
3_[1-9]|p|chem|bo|PENDING|1970-01-02T00:00:20|Unknown|Unknown|00:00:00|UNLIMITED|1|1|0?||
4|n|chem|bo|CANCELLED by 7|1970-01-02T00:00:30|None|1970-01-02T00:00:40|00:00:00|10:00|1|1|1G||
5|flag|chem|bo|REQUEUED|1970-01-02T00:00:40|1970-01-02T00:00:40|1970-01-02T00:00:41|00:00:01|10:00|1|2|2147484672Mn||
5|whole|chem|bo|FAILED|1970-01-02T00:00:50|1970-01-02T00:00:50|1970-01-02T00:00:50|00:00:00|10:00|2|2|4G||
5|whole|chem|bo|FAILED|1970-01-02T00:00:50|1970-01-02T00:00:50|1970-01-02T00:00:50|00:00:00|10:00|2|2|4G||
`

func TestSacct(t *testing.T) {
	const want = `id,arrival,lifetime,type,cpu,memory,gpu,customer,count,declared_lifetime,recorded_wait,spread,recorded_constraints
1,86400,3600,2x8cpu-4GiB-1gpu,8,4,1,phys,2,86400,60,node,model=a100
2,86410,300,4cpu-2GiB,4,2,0,chem,1,,0,,
5,86440,1,2cpu-2GiB,2,2,0,chem,1,600,0,,
5#2,86450,0,2x1cpu-2GiB,1,2,0,chem,2,600,0,node,
`
	heading, rows, _ := strings.Cut(sacctSample, "\n")
	columns := ingest.Options{Columns: strings.Split(heading, "|")}
	const old = "JobID|Partition|Submit|ElapsedRaw|NNodes|NCPUS|ReqGRES\n7|gpu|1970-01-02T00:00:00|60|2|4|gpu:v100:2\n"
	tell(t, []story{
		{name: "header", text: sacctSample, want: want, says: []string{"4 requests as sacct", "job step: 1, never ran: 2, listed twice: 1", "still running"}},
		{name: "columns", text: rows, opts: columns, want: want},
		{name: "trailing bars", text: strings.ReplaceAll(sacctSample, "\n", "|\r\n"), want: want},
		{name: "by user", text: sacctSample, opts: mapped("customer=User"), want: strings.NewReplacer("phys", "ann", "chem", "bo").Replace(want)},
		{
			name: "GRES and partitions", cluster: "nodes: [{capacity: {cpu: 8, gpu: 4}, labels: {partition: gpu}}]", text: old,
			want: "id,arrival,lifetime,type,price_per_hour,cpu,gpu,count,selector\n7,86400,60,2x2cpu-2gpu,0.5,2,2,2,partition=gpu\n",
		},
		{
			name: "a resource that the cluster lacks", cluster: smallCluster, text: old, says: []string{`"gpu", which the cluster lacks`},
			want: "id,arrival,lifetime,type,price_per_hour,cpu,memory,count,spread\n7,86400,60,2x2cpu,0.25,2,0,2,node\n",
		},
		{name: "no cpu", cluster: "nodes: [{capacity: {cores: 8}}]", text: old, fault: []string{"f:2:", "only cores"}},
		{name: "no header", text: rows, fault: []string{"f:1:", "--columns"}},
		{name: "too few columns", text: rows, opts: ingest.Options{Columns: []string{"JobID", "Submit", "Elapsed", "NCPUS"}}, fault: []string{"f:1:", "--columns"}},
		{name: "fixed width", text: "JobID      JobName\n---------- -------\n1          x\n", fault: []string{"add -P"}},
		{name: "no elapsed", text: "JobID|Submit|NCPUS\n", fault: []string{"f:1: missing column Elapsed"}},
	})
}

const swfSample = `; Version: 2.2
1 0 5 100 4 -1 -1 4 200 1048576 1 7 3 -1 -1 -1 -1 -1
2 10 -1 -1 -1 -1 -1 4 200 -1 5 7 3 -1 -1 -1 -1 -1
3 20 0 50.5 -1 -1 -1 1 -1 -1 0 -1 3 -1 -1 -1 -1 -1
3 20 0 25 1 -1 -1 1 -1 -1 2 -1 3 -1 -1 -1 -1 -1
`

func TestSWF(t *testing.T) {
	tell(t, []story{
		{
			name: "alone", text: swfSample, says: []string{"as swf", "never ran: 1, part of a checkpointed job: 1"},
			want: "id,arrival,lifetime,type,cpu,customer,count,declared_lifetime,recorded_wait\n1,0,100,4x1cpu,1,user7,4,200,5\n3,20,50.5,1cpu,1,,1,,0\n",
		},
		{
			name: "with memory, by group", cluster: smallCluster, text: swfSample, opts: mapped("customer=group"),
			want: "id,arrival,lifetime,type,price_per_hour,cpu,memory,customer,count,declared_lifetime,recorded_wait\n1,0,100,4x1cpu-1GiB,0.125,1,1,group3,4,200,5\n3,20,50.5,1cpu,0.125,1,0,group3,1,,0\n",
		},
		{name: "cut off", text: swfSample + "4 30 0", fault: []string{"f:6: the job has 3 fields"}},
		{name: "negative", text: strings.Replace(swfSample, " 100 ", " -7 ", 1), fault: []string{`f:2: run time "-7" is negative`}},
	})
}

const podsSample = `{"apiVersion": "v1", "items": [
{"kind": "Pod", "metadata": {"name": "train", "namespace": "ml", "creationTimestamp": "1970-01-02T00:00:00Z",
  "annotations": {"usher/price": "2.5", "usher/type": "job", "usher/lifetime": "2h"}},
 "spec": {"nodeName": "n", "nodeSelector": {"zone": "a", "kubernetes.io/hostname": "n"}, "overhead": {"cpu": "250m"},
  "initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}}, {"resources": {"requests": {"cpu": "4"}}}],
  "containers": [{"resources": {"requests": {"cpu": "2", "memory": "1073741824"}, "limits": {"cpu": "9", "nvidia.com/gpu": 1}}}]},
 "status": {"phase": "Succeeded", "startTime": "1970-01-02T00:01:00Z", "containerStatuses": [{"state": {"terminated": {"finishedAt": "1970-01-02T01:01:00Z"}}}]}},
{"kind": "Pod", "metadata": {"name": "web", "namespace": "shop", "creationTimestamp": "1970-01-01T00:00:05Z"},
 "spec": {"nodeName": "n", "containers": [{"resources": {"requests": {"cpu": "500m"}}}]}, "status": {"phase": "Running"}},
{"kind": "Pod", "metadata": {"name": "stuck"}, "status": {"phase": "Pending"}}
], "kind": "List"}`

func TestPods(t *testing.T) {
	const nodes = `{"items": [{"metadata": {"name": "n"}, "status": {"allocatable": {"cpu": "8", "memory": "8Gi", "nvidia.com/gpu": "2", "pods": "10"}}}]}`
	tell(t, []story{
		{
			name: "alone", text: podsSample, says: []string{"as pods", "still pending: 1", "still running"},
			want: "id,arrival,lifetime,type,price_per_hour,cpu,memory,gpu,customer,count,declared_lifetime,selector,recorded_wait\n" +
				"shop/web,5,315360000,0.5cpu,,0.5,0,0,shop,1,,,\nml/train,86400,3600,job,2.5,5.25,2,1,ml,1,7200,zone=a,60\n",
		},
		{
			name: "on its nodes", cluster: nodes, text: podsSample, says: []string{`selectors on "zone" are ignored`},
			want: "id,arrival,lifetime,type,price_per_hour,cpu,memory,gpu,pods,customer,declared_lifetime,recorded_wait\n" +
				"shop/web,5,315360000,0.5cpu,0.1,0.5,0,0,1,shop,,\nml/train,86400,3600,job,2.5,5.25,2,1,1,ml,7200,60\n",
		},
		{
			name: "a CSV with Kubernetes' names", cluster: nodes, text: "id,arrival,lifetime,cpu,memory,nvidia.com/gpu\na,0,1,1,1,2\n",
			want: "id,arrival,lifetime,type,price_per_hour,cpu,memory,gpu,pods\na,0,1,1cpu-1GiB-2gpu,1,1,1,2,1\n",
		},
		{name: "bad quantity", text: strings.Replace(podsSample, `"500m"`, `"-1"`, 1), fault: []string{`f:8: pod "shop/web": cpu "-1" is negative`}},
		{name: "cut off", text: podsSample[:len(podsSample)-40], fault: []string{"f:10: the JSON is cut off"}},
		{name: "nodes", text: `{"apiVersion": "v1", "kind": "Node"}`, fault: []string{"f:1:", "--cluster"}},
	})
}

func TestACheckpointedJobOfAnSWFLogRunsOnceForAllItsTime(t *testing.T) {
	line := func(submit, ran, status int) string {
		return fmt.Sprintf("1 %d -1 %d 1 -1 -1 1 -1 -1 %d -1 -1 -1 -1 -1 -1 -1\n", submit, ran, status)
	}
	parts, whole := line(5, 10, 2)+line(-1, 20, 2)+line(-1, 30, 3), line(5, 60, 1)
	const want = "id,arrival,lifetime,type,cpu\n1,5,60,1cpu,1\n"
	tell(t, []story{
		{name: "parts alone", text: parts, want: want},
		{name: "summary first", text: whole + parts, want: want},
		{name: "summary last", text: parts + whole, want: want},
		{name: "by the header", text: "; Preemption: Double\n" + parts + whole, want: want},
	})
}

func TestPodsHoldWhatTheSchedulerSetsAside(t *testing.T) {
	pod := func(created, spec, status string) string {
		return `{"kind": "Pod", "metadata": {"name": "p", "creationTimestamp": "1970-01-01T00:00:0` + created + `Z"}, "spec": {"nodeName": "n", ` + spec + `}, "status": {` + status + "}}\n"
	}
	const (
		twoCores = `"containers": [{"name": "c", "resources": {"requests": {"cpu": "2"}}}]`
		inForce  = `"containerStatuses": [{"name": "c", "resources": {"requests": {"cpu": "%d"}}}]`
		ended    = `"phase": "Failed", "containerStatuses": [{"state": {"terminated": {"finishedAt": "1970-01-01T00:00:05Z"}}}]`
		out      = "id,arrival,lifetime,type,cpu,memory\n"
		running  = out + "p,1,315360000,"
	)
	tell(t, []story{
		{name: "its own request", text: pod("1", twoCores+`, "resources": {"requests": {"cpu": "3"}}`, ""), want: running + "3cpu,3,0\n"},
		{name: "its own limits", text: pod("1", twoCores+`, "resources": {"limits": {"cpu": "3", "memory": "1Gi"}}`, ""), want: running + "2cpu-1GiB,2,1\n"},
		{name: "shrinking", text: pod("1", twoCores, fmt.Sprintf(inForce, 4)), want: running + "4cpu,4,0\n"},
		{
			name: "unable to grow", want: running + "1cpu,1,0\n",
			text: pod("1", twoCores, fmt.Sprintf(inForce, 1)+`, "conditions": [{"type": "PodResizePending", "reason": "Infeasible"}]`),
		},
		{
			name: "affinity", want: running + "2cpu,2,0\n", says: []string{"node affinities that no selector can express: 1"},
			text: pod("1", twoCores+`, "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": []}}}`, ""),
		},
		{
			name: "an affinity that a selector can express", want: strings.Replace(running, "\n", ",selector\n", 1) + "2cpu,2,0,\"zone=a|b,arch!=arm64\"\n",
			text: pod("1", twoCores+`, "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [
				{"key": "zone", "operator": "In", "values": ["a", "b"]}, {"key": "arch", "operator": "NotIn", "values": ["arm64"]}]}]}}}`, ""),
		},
		{name: "claims", text: pod("1", twoCores+`, "resourceClaims": [{"name": "gpu"}]`, ""), want: running + "2cpu,2,0\n", says: []string{"resourceClaims"}},
		{
			name: "a vendor's bytes", text: pod("1", `"containers": [{"resources": {"limits": {"sgx.intel.com/epc": "536870912"}}}]`, ""),
			want: "id,arrival,lifetime,type,cpu,memory,sgx.intel.com/epc\np,1,315360000,0.5sgx.intel.com/epc,0,0,0.5\n",
		},
		{
			name: "watched, then made again", text: pod("1", twoCores, "") + pod("1", twoCores, ended) + pod("6", twoCores, ""),
			want: out + "p,1,4,2cpu,2,0\np#2,6,315360000,2cpu,2,0\n",
		},
	})
}
