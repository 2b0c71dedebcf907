package ingest_test

import (
	"strings"
	"testing"
)

const pbsLog = `03/04/2024 11:00:00;Q;17.head;queue=cpu
03/04/2024 11:00:00;L;license;floating license hour:0 day:0 month:0 max:0
03/04/2024 12:05:00;E;17.head;user=u1 group=g1 queue=cpu ctime=1709546000 etime=1709546400 start=1709546700 exec_host=n1/0+n1/1 ` +
	`Resource_List.ncpus=2 Resource_List.walltime=02:00:00 end=1709550300 resources_used.walltime=01:00:00
03/04/2024 12:05:00;E;18.head;user=u2 account="a b" queue=gpu etime=1709546500 start=1709546500 exec_host=n1/0*4+n1/1*4+n2/0*2 ` +
	`exec_vnode=(n1:ncpus=4:mem=1048576kb:ngpus=1)+(n1:ncpus=4:mem=1gb:ngpus=1)+(n2[0]:ncpus=1+n2[1]:ncpus=1:mem=2gb) end=1709546600
03/04/2024 12:05:00;R;19[1].head;user=u1 queue=gpu etime=1709546600 start=1709546600 exec_host=n1/0-2,7+n2/0-3 ` +
	`Resource_List.nodes=2:ppn=4:gpus=1 Resource_List.pmem=512mb end=1709546610
03/04/2024 12:05:00;S;19[1].head;user=u1 queue=gpu etime=1709546600 start=1709550000 exec_host=n1/0-2,7+n2/0-3 ` +
	`Resource_List.nodes=2:ppn=4:gpus=1 Resource_List.pmem=512mb
03/04/2024 12:05:00;E;20[].head;user=u1 queue=gpu etime=1709546600 start=1709546600 end=1709546700
03/04/2024 12:05:00;E;21.head;user=u1 queue=gpu etime=1709546600 start=0 end=1709546700
`

func TestPBS(t *testing.T) {
	tell(t, []story{
		{
			name: "each kind of record", text: pbsLog, says: []string{"as pbs", "an array as a whole: 1, never ran: 1", "still running", "requeueing: 1"},
			want: `id,arrival,lifetime,type,cpu,memory,gpu,customer,count,declared_lifetime,recorded_wait,set,spread,recorded_constraints
17.head,1709546400,3600,2cpu,2,0,0,g1,1,7200,300,,,partition=cpu
18.head,1709546500,100,8cpu-2GiB-2gpu+2cpu-2GiB,8,2,2,a b,1,,0,1,node,partition=gpu
18.head,1709546500,100,8cpu-2GiB-2gpu+2cpu-2GiB,2,2,0,a b,1,,0,2,node,partition=gpu
19[1].head,1709546600,10,2x4cpu-2GiB-1gpu,4,2,1,u1,2,,0,,node,partition=gpu
19[1].head#2,1709546610,300,2x4cpu-2GiB-1gpu,4,2,1,u1,2,,3390,,node,partition=gpu
`,
		},
		{name: "an end before the start", text: strings.Replace(pbsLog, "end=1709550300", "end=1709540300", 1), fault: []string{"f:3:", "ends before it starts"}},
		{name: "a broken line", text: pbsLog + "oops\n", fault: []string{"f:9:", "server_priv/accounting"}},
	})
}

const phillyLog = `[{"status": "Pass", "vc": "v", "jobid": "j1", "submitted_time": "2017-10-07 01:00:00", "user": "u", "attempts": [
 {"start_time": "2017-10-07 01:00:30", "end_time": "2017-10-07 01:01:30", "detail": [{"ip": "m1", "gpus": ["gpu0"]}, {"ip": "m2", "gpus": ["gpu0", "gpu1"]}]},
 {"start_time": "None", "end_time": "None", "detail": []},
 {"start_time": "2017-10-07 01:02:00", "end_time": null, "detail": [{"ip": "m3", "gpus": ["gpu0", "gpu1", "gpu2"]}]}]},
{"status": "Killed", "vc": "v", "jobid": "j2", "submitted_time": "2017-10-07 01:00:00", "user": "u", "attempts": []}]`

func TestPhilly(t *testing.T) {
	tell(t, []story{{
		name: "attempts", text: phillyLog, says: []string{"as philly", "no times or no GPUs: 1, never ran: 1"},
		want: `id,arrival,lifetime,type,gpu,customer,recorded_wait,set,spread,recorded_constraints
j1,1507338000,60,2gpu+1gpu,2,v,30,1,node,
j1,1507338000,60,2gpu+1gpu,1,v,30,2,node,
j1#2,1507338090,315360000,3gpu,3,v,30,,,
`,
	}})
}

const gangs = `id,arrival,lifetime,cpu,memory,count,set,spread,placement,resizes,price_per_hour
train,0,100,1,2,1,chief,node,,,1
web,5,100,2,4,1,,,Fastest,,1
train,0,100,4,8,3,worker,node,,,2
bigger,25,,4,,,,,,web,
`

func TestSetsSpreadPlacementAndResizes(t *testing.T) {
	const want = `id,arrival,lifetime,type,price_per_hour,cpu,memory,count,set,spread,placement,resizes
train,0,100,1cpu-2GiB+3x4cpu-8GiB,1,1,2,1,1,node,,
train,0,100,1cpu-2GiB+3x4cpu-8GiB,2,4,8,3,2,node,,
web,5,100,2cpu-4GiB,1,2,4,1,,,fastest,
web#resize1,25,0,,2,4,4,1,,,,web
`
	with := func(old, changed string) string { return strings.Replace(gangs, old, changed, 1) }
	tell(t, []story{
		{name: "read", cluster: smallCluster, text: gangs, want: want},
		{name: "read again", cluster: smallCluster, text: want, want: want},
		{name: "a set twice", text: with("worker", "chief"), fault: []string{"f:4:", "different sets"}},
		{name: "sets that arrive apart", text: with("train,0", "train,1"), fault: []string{"f:4:", "one arrival"}},
		{name: "no such request", text: with(",web,\n", ",www,\n"), fault: []string{"f:5:", `resizes "www"`}},
		{name: "a resize after the end", text: with("bigger,25", "bigger,250"), fault: []string{"f:5:", "does not run"}},
		{name: "a resize of sets", text: with(",web,\n", ",train,\n"), fault: []string{"f:5:", "several sets"}},
		{
			name: "a type's spread", cluster: smallCluster + "types: [{name: db, demand: {cpu: 1}, count: 2, spread: node, price_per_hour: 1}]",
			text: "id,arrival,lifetime,type,Placement\na,0,1,db,us-east-1a\n", says: []string{"ignored columns: Placement"},
			want: "id,arrival,lifetime,type,price_per_hour,cpu,memory,count,spread\na,0,1,db,1,1,0,2,node\n",
		},
	})
}
