package ingest_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/formats/ingest"
)

const spotCluster = smallCluster + "types: [{name: spot, price_per_hour: 1, evictable: yes, priority_tier: -2, spread_group: g}]\n"

func TestColumnsOfRealClusters(t *testing.T) {
	const header = "id,arrival,lifetime,type,cpu,memory,evictable,priority_tier\n"
	const overriding = header + "a,0,1,spot,1,1,,\nb,0,1,spot,1,1,false,0\n"
	tell(t, []story{
		{
			name: "as people write them", labelled: true,
			text: "ID;Arrival;Lifetime;CPU;Evictable;Priority Tier;Spread group;User;Job Name;Recorded node\n" +
				"a;0;1;1;WAHR;+2;db;ann;=fit;node-0\nb;0;1;1;On-Demand;-1,0;;NULL;;\nc;0;1;1;Spot;NaN;;;;-\n",
			want: "id,arrival,lifetime,type,cpu,spread,spread_group,evictable,priority_tier,user,job_name,recorded_node\n" +
				"a,0,1,1cpu,1,node,db,true,2,ann,'=fit,node-0\nb,0,1,1cpu,1,,,false,-1,,,\nc,0,1,1cpu,1,,,true,0,,,\n",
		},
		{
			name: "a type supplies what a row does not state", cluster: spotCluster, text: overriding,
			want: "id,arrival,lifetime,type,price_per_hour,cpu,memory,spread,spread_group,evictable,priority_tier\n" +
				"a,0,1,spot,1,1,1,node,g,true,-2\nb,0,1,spot,1,1,1,node,g,false,0\n",
		},
		{name: "with no cluster, what is left to the type stays so", text: overriding, want: overriding},
		{name: "no flag", text: header + "a,0,1,x,1,1,maybe,\n", fault: []string{"f:2", "evictable", `"maybe"`}},
		{name: "no tier", text: header + "a,0,1,x,1,1,,high\n", fault: []string{"f:2", "priority_tier", "whole number"}},
		{name: "a fraction of a tier", text: header + "a,0,1,x,1,1,,1.5\n", fault: []string{"f:2", "whole number"}},
		{
			name: "more nodes than copies", text: "id,arrival,lifetime,cpu,count,recorded_node\na,0,1,1,3,n1 n2\n",
			fault: []string{"f:2", "names 2 nodes, but the count is 3"},
		},
		{
			name: "each set has its nodes",
			text: "id,arrival,lifetime,cpu,count,set,recorded_node\na,0,1,1,2,x,n1\na,0,1,2,2,y,\"['n2', 'n3']\"\n",
			want: "id,arrival,lifetime,type,cpu,count,set,recorded_node\na,0,1,2x1cpu+2x2cpu,1,2,1,n1 n1\na,0,1,2x1cpu+2x2cpu,2,2,2,n2 n3\n",
		},
	})
}

func TestSchedulersRecordsGiveTheirLabels(t *testing.T) {
	tell(t, []story{
		{
			name: "sacct", labelled: true,
			text: "JobID|User|Account|Partition|QOS|Submit|ElapsedRaw|AllocTRES|JobName\n1|ann|phys|gpu|high|2024-01-01T00:00:00|5|cpu=1|a|b\xff\n",
			want: "id,arrival,lifetime,type,cpu,customer,user,job_name,partition,qos,recorded_constraints\n" +
				"1,1704067200,5,1cpu,1,phys,ann,a|b?,gpu,high,partition=gpu\n",
		},
		{
			name: "pbs", labelled: true,
			text: "01/01/2024 00:00:05;E;1.h;user=ann group=g jobname=fit queue=q start=1704067200 end=1704067205 exec_host=n/0 Resource_List.qos=high\n",
			want: "id,arrival,lifetime,type,cpu,customer,recorded_wait,user,job_name,partition,qos,recorded_constraints\n" +
				"1.h,1704067200,5,1cpu,1,g,0,ann,fit,q,high,partition=q\n",
		},
		{
			name: "swf", labelled: true, text: "1 0 0 5 1 -1 -1 1 -1 -1 1 7 3 12 2 4 -1 -1\n",
			want: "id,arrival,lifetime,type,cpu,customer,recorded_wait,user,job_name,partition,qos\n" +
				"1,0,5,1cpu,1,user7,0,user7,executable12,partition4,queue2\n",
		},
		{
			name: "philly", labelled: true,
			text: `[{"jobid": "j", "vc": "v", "user": "u", "submitted_time": "2024-01-01 00:00:00", "attempts": ` +
				`[{"start_time": "2024-01-01 00:00:00", "end_time": "2024-01-01 00:00:05", "detail": [{"gpus": ["gpu0"]}]}]}]`,
			want: "id,arrival,lifetime,type,gpu,customer,recorded_wait,user\nj,1704067200,5,1gpu,1,v,0,u\n",
		},
		{
			name: "pods", labelled: true,
			text: `{"apiVersion": "v1", "kind": "List", "items": [{"kind": "Pod", "spec": {"nodeName": "n", "priority": 1000}, ` +
				`"metadata": {"name": "p", "creationTimestamp": "2024-01-01T00:00:00Z"}}]}`,
			want: "id,arrival,lifetime,type,cpu,memory,priority_tier\np,1704067200,315360000,no-demand,0,0,1000\n",
		},
	})
}

func TestOneRecordedNodeStandsForAllCopies(t *testing.T) {
	trace, _ := mustRead(t, "id,arrival,lifetime,cpu,count,recorded_node\na,0,1,1,2,n1\nb,0,1,1,2,\n", "", ingest.Options{})
	first, second := trace.Rows[0].RecordedNodes(), trace.Rows[1].RecordedNodes()
	if !trace.RecordsNodes || !slices.Equal(first, []string{"n1", "n1"}) || second != nil {
		t.Errorf("got %q and %q", first, second)
	}
}

func TestAJobNameOfItsOwnCostsLittleMoreThanItsText(t *testing.T) {
	const rows = 100_000
	held := func(name func(row int) int) int {
		var text strings.Builder
		text.WriteString("id,arrival,lifetime,cpu,job_name,comment\n")
		for i := range rows {
			fmt.Fprintf(&text, "%d,%d,1,1,sweep-%09d,%s\n", i, i, name(i), strings.Repeat("x", 100))
		}
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		trace, _ := mustRead(t, text.String(), "nodes: [{capacity: {cpu: 8}}]", ingest.Options{})
		runtime.GC()
		runtime.ReadMemStats(&after)
		runtime.KeepAlive(trace)
		runtime.KeepAlive(&text)
		return int(after.HeapAlloc) - int(before.HeapAlloc)
	}
	if extra := (held(func(row int) int { return row }) - held(func(int) int { return 0 })) / rows; extra > 64 {
		t.Errorf("a name of 15 bytes costs %d", extra)
	}
}
