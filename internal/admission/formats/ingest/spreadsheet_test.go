package ingest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/formats/ingest"
)

func TestAHeadingGivesItsUnit(t *testing.T) {
	const want = "id,arrival,lifetime,type,cpu,memory\na,0,5400,0.5cpu-2GiB,0.5,2\n"
	tell(t, []story{
		{
			name: "by its last word", text: "id,arrival,Run hours,cpu_milli,RAM_MB\na,0,1.5,500,2048\n", opts: mapped("lifetime=Run hours,cpu=cpu_milli,memory=RAM_MB"),
			want: want, says: []string{"lifetime is read in hours"},
		},
		{
			name: "by another word", text: "id,arrival,Hours Used,cpu,RAM_MiB_asked\na,0,1.5,0.5,2048\n", opts: mapped("lifetime=Hours Used,memory=RAM_MiB_asked"),
			want: want, says: []string{"lifetime is read in hours", "memory is read in mib"},
		},
		{name: "cut short", text: "id,arrival,duration_min,cpu,memory\na,0,90,0.5,2\n", opts: mapped("lifetime=duration_min"), want: want},
		{name: "in French", text: "id;arrival;Durée en heures;cpu;Mémoire Mo\na;0;1,5;0,5;2048\n", opts: mapped("lifetime=Durée en heures,memory=Mémoire Mo"), want: want},
		{name: "in French brackets", text: "id;arrival;lifetime (heures);cpu;memory (Go)\na;0;1,5;0,5;2\n", want: want},
		{
			name: "or seconds are owned up to", text: "id,arrival,min_duration,cpu,RAM to use\na,0,5400,0.5,2\n", opts: mapped("lifetime=min_duration,memory=RAM to use"),
			want: want, says: []string{"is read in seconds", "lifetime=min_duration:h"},
		},
		{name: "as a clock", text: "id,arrival,lifetime (hh:mm),cpu,memory\na,0,1:30,0.5,2 GB\n", want: want},
		{name: "arrivals cut short", text: header + "a,1.70675E+09,1,1,1\n", fault: []string{"f:2:", "number format"}},
		{name: "milliseconds need the flag", text: header + "a,1772359200000,1,1,1\n", fault: []string{"f:2:", "arrival=COLUMN:ms"}},
		{name: "or the flag must", text: header + "a,0,1:30,0.5,2\n", fault: []string{"f:2:", "--map lifetime=COLUMN:h"}},
	})
}

func TestTimesAroundAChangeOfTheClocks(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	const ended, out = "id,arrival,end,cpu\n", "id,arrival,lifetime,type,cpu\n"
	local := ingest.Options{Zone: berlin}
	tell(t, []story{
		{name: "across the gap", text: ended + "a,31.03.2024 01:30,31.03.2024 03:30,1\n", opts: local, want: out + "a,1711845000,3600,1cpu,1\n"},
		{name: "in the gap", text: ended + "a,2024-03-31 02:30:00,,1\n", opts: local, fault: []string{"f:2:", "Europe/Berlin skip", "--timezone"}},
		{
			name: "in the hour that repeats", text: ended + "a,2024-10-27 02:50:00,2024-10-27 02:10:00,1\n", opts: local,
			want: out + "a,1729990200,1200,1cpu,1\n", says: []string{`"2024-10-27 02:50:00" comes twice`},
		},
		{name: "with no zone", text: ended + "a,2024-10-27 02:50,2024-10-27 02:10,1\n", fault: []string{"f:2:", "--timezone"}},
		{name: "as day numbers", text: ended + "a,45382.0625,45382.14583333333,1\n", opts: ingest.Options{Zone: berlin, Map: []string{"arrival=arrival:d"}}, want: out + "a,1711845000,3600,1cpu,1\n"},
		{name: "in two columns", text: "id,Date,Time,lifetime,cpu\na,2024-01-02,12:00 AM,1,1\n", opts: mapped("arrival=Date+Time"), want: out + "a,1704153600,1,1cpu,1\n"},
		{name: "with no time of day", text: "id,arrival,lifetime,cpu\na,2024-01-02,1,1\n", want: out + "a,1704153600,1,1cpu,1\n", says: []string{"DATE+TIME"}},
		{name: "a zone in the heading", text: "id,arrival (CET),lifetime,cpu\na,2024-01-02 01:00,1,1\n", fault: []string{"f:1:", "--timezone"}},
		{name: "by its name", text: "id,arrival (Pacific Time),lifetime,cpu\na,2024-01-02 01:00,1,1\n", fault: []string{"f:1:", "--timezone"}},
		{name: "and in the flag", text: "id,arrival (CET),lifetime,cpu\na,2024-01-02 01:00,1,1\n", opts: local, want: out + "a,1704153600,1,1cpu,1\n"},
		{name: "that disagree", text: "id,arrival (UTC),lifetime,cpu\na,2024-01-02 01:00,1,1\n", opts: local, fault: []string{"disagree"}},
	})
}

func TestAFileGivenByMistakeIsNamedForWhatItIs(t *testing.T) {
	tell(t, []story{
		{name: "UTF-16", text: "i\x00d\x00", fault: []string{"--encoding utf-16le"}},
		{name: "Windows-1252 under other headings", text: "VM;Kunde\na;M\xfcller\n", fault: []string{"f:2:", "--encoding windows-1252"}},
		{name: "Windows-1252 price", text: "id;arrival;lifetime;cpu;price_per_hour\na;0;1;1;3 \x80\n", fault: []string{"f:2:", "CSV UTF-8"}},
		{name: "Windows-1252 heading", text: "id;arrival;lifetime;Gr\xf6\xdfe\na;0;1;1\n", opts: mapped("cpu=Größe"), fault: []string{"f:1:", "CSV UTF-8"}},
		{name: "kubectl's table", text: "NAME   READY   STATUS\nweb    1/1     Running\n", fault: []string{"-o json"}},
		{name: "kubectl's YAML", text: "apiVersion: v1\nitems: []\n", fault: []string{"-o json"}},
		{name: "squeue's JSON", text: `{"jobs": [{"job_id": 1, "job_state": "RUNNING"}]}`, fault: []string{"squeue", "sacct -a"}},
		{name: "sinfo", text: "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\ncpu* up 1:00:00 1 mix cpu1\n", fault: []string{"scontrol show nodes"}},
		{name: "LSF", text: `"JOB_FINISH" "10.1" 1700003660 17 1001 33554450 4 1700000000 0 0 1700000060 "u1" "normal"`, fault: []string{"LSF", "CSV"}},
		{name: "Grid Engine", text: "all.q:n1:g:u:j:17:sge:0:1700000000:1700000060:1700003660:0:0:3600\n", fault: []string{"Grid Engine", "awk"}},
		{name: "JSON under its command", text: "$ kubectl get pods -o json\n" + podsSample, fault: []string{"before the first {"}},
		{name: "a cluster", text: smallCluster, fault: []string{"--cluster"}},
		{name: "anything else", text: "hello\n", fault: []string{"--from reads " + strings.Join(ingest.Formats(), ", ")}},
	})
}
