package ingest_test

import (
	"strings"
	"testing"
)

func TestSacctAsItsOptionsPrintIt(t *testing.T) {
	const (
		text = "JobID|JobName|Submit|Start|Elapsed|ReqTRES|AllocTRES\n" +
			"7_1|a|1990-01-01T00:00:00|1990-01-01T00:01:00|01:00:00|cpu=2,node=1|cpu=4,gres/gpu:a100=1,mem=1.50G,node=1\n"
		want = "id,arrival,lifetime,type,cpu,memory,gpu,recorded_wait\n7_1,631152000,3600,4cpu-1.5GiB-1gpu,4,1.5,1,60\n"
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	stories := []story{
		{name: "--noconvert", text: with("1.50G", "1536M"), want: want},
		{name: "--units=K", text: with("1.50G", "1572864K"), want: want},
		{name: "Unix times", text: with("1990-01-01T00:00:00", "631152000", "1990-01-01T00:01:00", "631152060"), want: want},
		{name: "relative times", text: with("1990-01-01T00:00:00", "Ystday 12:00"), fault: []string{"f:2:", "SLURM_TIME_FORMAT"}},
		{name: "relative dates", text: with("1990-01-01T00:00:00", "1 Jan 1990"), fault: []string{"f:2:", "SLURM_TIME_FORMAT"}},
		{
			name: "no nodes or memory", text: "JobID|Submit|Elapsed|NCPUS\n1|631152000|00:01:00|256\n",
			want: "id,arrival,lifetime,type,cpu\n1,631152000,60,256cpu,256\n", says: []string{"AllocTRES or NNodes", "AllocTRES or ReqMem"},
		},
		{name: "rounded nodes", text: "JobID|Submit|Elapsed|NCPUS|NNodes\n1|631152000|00:01:00|1|0.00K\n", fault: []string{"f:2:", "--units"}},
		{name: "grouped seconds", text: "JobID;Submit;ElapsedRaw;NCPUS\n1;631152000;3.600;1\n", fault: []string{"f:2:", "--decimal"}},
		{name: "ids as decimals", text: with("7_1", "7.0"), fault: []string{"1001.0"}},
		{name: "fixed width", text: "  User Jobid\n------ ------\n", fault: []string{"add -P"}},
	}
	for _, delimiter := range []string{",", ";", "\t", "^", "||", ";|;", "@@"} {
		stories = append(stories, story{name: "--delimiter=" + delimiter, text: with("|", delimiter), want: want},
			story{name: "-p --delimiter=" + delimiter, text: with("|", delimiter, "\n", delimiter+"\n"), want: want})
	}
	tell(t, stories)
}

func TestSacctJobsOfEachKind(t *testing.T) {
	const heading, out = "JobID|State|Submit|Elapsed|AllocTRES\n", "id,arrival,lifetime,type,cpu\n"
	const ran = "1|COMPLETED|100|00:00:09|cpu=1\n"
	tell(t, []story{
		{
			name: "that held nothing", want: out + "1,100,9,1cpu,1\n", says: []string{"never ran: 2, ran on another cluster: 1, invalid Elapsed: 1"},
			text: heading + ran + "2_[1-9%2]|FAILED|100|00:00:00|\n3|DEADLINE|100|00:00:00|\n4|REVOKED|100|00:00:05|\n5|FAILED|100|INVALID|cpu=1\n",
		},
		{name: "that ended between two exports", text: heading + "1|RUNNING|100|00:00:02|cpu=1\n" + heading + ran, want: out + "1,100,9,1cpu,1\n"},
		{
			name: "heterogeneous", text: heading + "1+0" + ran[1:] + "1+1|COMPLETED|100|00:00:08|cpu=2\n",
			want: "id,arrival,lifetime,type,cpu,set,spread,recorded_constraints\n1,100,9,1cpu+2cpu,1,1,node,\n1,100,9,1cpu+2cpu,2,2,node,\n",
		},
		{
			name: "with scratch space in bytes", text: heading + "1|COMPLETED|100|00:00:09|cpu=1,gres/tmp=10737418240\n",
			want: "id,arrival,lifetime,type,cpu,tmp\n1,100,9,1cpu-10tmp,1,10\n",
		},
		{
			name: "whose AllocGRES is for all its nodes", text: "JobID|Submit|ElapsedRaw|NNodes|NCPUS|AllocGRES\n1|100|9|2|2|gpu:8\n",
			want: "id,arrival,lifetime,type,cpu,gpu,count,spread,recorded_constraints\n1,100,9,2x1cpu-4gpu,1,4,2,node,\n",
		},
		{
			name: "that was held", text: "JobID|Submit|Eligible|Start|ElapsedRaw|NCPUS\n1|100|150|160|9|1\n",
			want: "id,arrival,lifetime,type,cpu,recorded_wait\n1,150,9,1cpu,1,10\n",
		},
		{
			name:    "in partitions that overlap",
			cluster: "nodes: [{name: a, capacity: {cpu: 1, gpu: 1}, labels: {partition: gpu debug}}, {name: b, capacity: {cpu: 1}, labels: {partition: debug}}]",
			text:    "JobID|Partition|Submit|ElapsedRaw|NCPUS\n1|gpu|100|9|1\n2|debug|100|9|1\n3|old|100|9|1\n",
			want: "id,arrival,lifetime,type,price_per_hour,cpu,gpu,selector\n1,100,9,1cpu,1,1,0,partition=gpu debug\n" +
				"2,100,9,1cpu,1,1,0,partition=gpu debug|debug\n3,100,9,1cpu,1,1,0,\n",
			says: []string{`1 of 3 jobs (33.3%) (partition "old", which no pool has: 1)`, "AccountingStorageTRES"},
		},
	})
}
