package ingest_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/formats/ingest"
)

// These have the columns of the public traces, and made-up rows.
const (
	helios = `job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,queue
1,uA,vcA,16,64,2,COMPLETED,2020-06-09 18:00:00,2020-06-09 20:00:00,2020-06-09 21:00:00,3600,7200
`
	kalos = `job_id,user,node_num,gpu_num,cpu_num,mem_per_pod_GB,shared_mem_per_pod,type,state,submit_time,start_time,end_time,fail_time,stop_time,duration,queue,gpu_time
k1,uA,2,3,30,100,10.0,Other,FAILED,2023-05-17 11:00:00+00:00,2023-05-17 11:00:10+00:00,2023-05-17 11:00:18+00:00,2023-05-17 11:00:18+00:00,,18,10.0,54.0
`
	openb = `name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
p0,4000,16384,1,500,,LS,Running,0,1000,0
p1,4000,16384,2,1000,V100M16|V100M32,BE,Succeeded,100,900,400
p2,4000,16384,1,1000,,BE,Pending,200,800,
`
	inference = `instance_sn,role,cpu_request,cpu_limit,gpu_request,gpu_limit,max_instance_per_node,creation_time,scheduled_time,deletion_time
i0,HN,12,12,1,1,8,,,
i1,HN,12,12,1,1,8,NaN,NaN,5000.0
i2,CN,8,8,0,0,-1,100.0,160.0,700.0
`
)

var offer = regexp.MustCompile(`--map ('[^']*'|[^ ;]+)`)

// followOffer reads a file with the --map that its refusal offers, and returns the facts of each row.
func followOffer(t *testing.T, text string) string {
	t.Helper()
	_, _, err := ingest.ReadFrom(t.Context(), "f", strings.NewReader(text), nil, ingest.Options{})
	pairs := offer.FindStringSubmatch(fmt.Sprint(err))
	if pairs == nil {
		t.Fatalf("no offer in %v", err)
	}
	trace, _ := mustRead(t, text, "", mapped(strings.Trim(pairs[1], "'")))
	var facts []string
	for _, row := range trace.Rows {
		fact := fmt.Sprintf("%s at %d for %d", row.ID, (row.Arrival-trace.Rows[0].Arrival)/1000, row.Lifetime/1000)
		if trace.RecordsWaits && row.RecordedWait > 0 {
			fact += fmt.Sprintf(" after %d", row.RecordedWait/1000)
		}
		parts := []string{fact}
		for k := range row.Request.SetCount() {
			parts = append(parts, fmt.Sprintf("%d x %s", row.Request.Set(k).Count, row.Request.Set(k).Demand.Describe(trace.Resources)))
		}
		facts = append(facts, strings.Join(parts, ": "))
	}
	return strings.Join(facts, "; ")
}

func TestTheMapThatIsOfferedIsRight(t *testing.T) {
	for text, want := range map[string]string{
		helios:    "1 at 0 for 3600 after 7200: 2 x 32 cpu, 8 gpu",
		kalos:     "k1 at 0 for 8 after 10: 1 x 15 cpu, 100 memory, 2 gpu: 1 x 15 cpu, 100 memory, 1 gpu",
		openb:     "p0 at 0 for 1000: 1 x 4 cpu, 16 memory, 0.5 gpu; p1 at 100 for 500 after 300: 1 x 4 cpu, 16 memory, 2 gpu",
		inference: "i0 at 0 for 315360000: 1 x 12 cpu, 1 gpu; i1 at 0 for 5000: 1 x 12 cpu, 1 gpu; i2 at 100 for 540 after 60: 1 x 8 cpu",

		"job,cpus,submit_time,start_time,end_time\n1,4,2024-03-04 10:00:00,2024-03-04 12:00:00,2024-03-04 13:00:00\n":                                         "1 at 0 for 3600 after 7200: 1 x 4 cpu",
		"job_id,num_cores,submit_time,start_time,finish_time\n1,4,1700000000,1700000060,1700003660\n2,1,1700000100,0,1700000106\n":                            "1 at 0 for 3600 after 60: 1 x 4 cpu",
		"job,cores,submitted,started,ended\n1,4,2024-03-04 10:00,2024-03-04 10:00,2024-03-04 10:01\n2,4,2024-03-04 10:00,1970-01-01 00:00,2024-03-04 10:01\n": "1 at 0 for 60: 1 x 4 cpu",
		"vmId,starttime,endtime,core\n1,-12,3,1\n2,-12,-3,1\n3,1,,1\n":                                                                                        "1 at 0 for 3: 1 x 1 cpu; 3 at 1 for 315360000: 1 x 1 cpu",
		"job,requested_time,start,runtime_s,cpu_time,ncpus\na,7200,1700000000,60,240,4\n":                                                                     "a at 0 for 60: 1 x 4 cpu",
		"job,submit,end_time,duration,gpu_type,gpu_mem,gpus\na,1700000000,1700000100,60,A100,80,2\n":                                                          "a at 0 for 60: 1 x 2 gpu",
		"job,submit_time,exec_time,end_time,cores\na,1700000000,1700000500,1700000900,1\n":                                                                    "a at 0 for 400 after 500: 1 x 1 cpu",
		"job,submit,duration,cpu_req,mem_req\na,0,60,1,512\n":                                                                                                 "a at 0 for 60: 1 x 1 cpu",
		"job,submit,wait_time,end_time,cpus\na,1700000000,40,1700000100,2\n":                                                                                  "a at 0 for 60 after 40: 1 x 2 cpu",
		"job,submit,duration,cpus,mem_per_cpu_mb,nodes\na,1700000000,60,8,1024,2\n":                                                                           "a at 0 for 60: 2 x 4 cpu, 4 memory",
		"job,submit,duration,cpus_per_node,gpus,nodes\na,1700000000,60,8,1,4\n":                                                                               "a at 0 for 60: 4 x 8 cpu, 1 gpu",
		"job,submit,duration,gpu_request,worker_num\na,0,60,1,16\n":                                                                                           "a at 0 for 60: 16 x 1 gpu",
		"name,created,deleted,cpus,mem\nx,1700000000000,1700000060000,1,4096\nx,1700000001000,,1,8192\n":                                                      "row-1 at 0 for 60: 1 x 1 cpu; row-2 at 1 for 315360000: 1 x 1 cpu",
		"vm,Start Date,Start Time,Hours,vCPUs\na,2024-03-04,10:00,1,1\nb,2024-03-04,10:30,1,1\n":                                                              "a at 0 for 3600: 1 x 1 cpu; b at 1800 for 3600: 1 x 1 cpu",
		"id,arrival,lifetime,cpu\na,46091.375,3600,8\nb,46091.875,3600,8\n":                                                                                   "a at 0 for 3600: 1 x 8 cpu; b at 43200 for 3600: 1 x 8 cpu",
	} {
		if got := followOffer(t, text); got != want {
			t.Errorf("%sgave %s\nwant %s", text, got, want)
		}
	}
}

func TestWhatTheValuesLeaveOpenIsAskedAndNotGuessed(t *testing.T) {
	tell(t, []story{
		{
			name: "amounts of a node or of a job", text: "job,submit,duration,nodes,gpus\na,0,60,1,8\nb,0,60,4,8\nc,0,60,2,8\n",
			fault: []string{"spread=node,id=job", "add gpu=gpus for each, or gpu=gpus/nodes for all"},
		},
		{
			name: "a time between arrival and end", text: "job,submit,ready_at,finish,cores\na,1700000000,1700000500,1700000900,1\n",
			fault: []string{`if "ready_at" is when a request started`},
		},
	})
}

func TestImpossibleRowsAreNeverReplayedSilently(t *testing.T) {
	const heading = "id,arrival,start,end,cpu\n"
	var rows strings.Builder
	for i := range 200 {
		fmt.Fprintf(&rows, "r%d,%d,%[2]d,%d,1\n", i, i, i+5)
	}
	trace, summary := mustRead(t, heading+rows.String()+"backwards,50,60,55,1\nearly,50,10,55,1\n", "", ingest.Options{})
	if len(trace.Rows) != 201 {
		t.Errorf("read %d rows", len(trace.Rows))
	}
	mustHave(t, strings.Join(summary.Lines(), "\n"), []string{"impossible: 1", `line 202: end "55" is before start "60"`, "a start before the arrival"})
	tell(t, []story{
		{name: "many", text: heading + "a,50,60,55,1\nb,50,60,65,1\n", fault: []string{"f:2:", "before start"}},
		{name: "sacct", text: "JobID|Submit|Start|End|ElapsedRaw|NCPUS\n1|100|100|90|9|1\n", fault: []string{"f:2:", "End is before Start"}},
	})
}
