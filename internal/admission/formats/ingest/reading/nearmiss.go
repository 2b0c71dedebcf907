package reading

import (
	"bytes"
	"regexp"

	"github.com/usher/usher/internal/fault"
)

// nearMisses are files that people bring for a trace, and that no format reads.
var nearMisses = []struct {
	start      *regexp.Regexp
	cause, fix string
}{
	{regexp.MustCompile(`\A(---\s+)?apiVersion:|\A(NAMESPACE +)?NAME +READY +STATUS`), "is kubectl's output, but not as JSON", "use kubectl get pods -A -o json"},
	{regexp.MustCompile(`\A\{\s*"job_number"`), "is Grid Engine's accounting as JSON, which usher does not read", "save it as CSV, with a row for each job"},
	{regexp.MustCompile(`\A\[?\s*\{\s*"`), "is JSON, but not a list of pods or jobs that usher knows", "save it as CSV, with a row for each request"},
	{regexp.MustCompile(`(?m)^\{\s*"apiVersion"`), "has other text before kubectl's JSON", "remove all that comes before the first {"},
	{regexp.MustCompile(`(?i)\A<(\?xml|!doctype|html|table)`), "is a web page or XML", "open it in a spreadsheet, and save it as CSV"},
	{regexp.MustCompile(`(?m)^nodes:|\ANodeName=`), "describes a cluster, not a history of requests", "give it after --cluster"},
	{regexp.MustCompile(`\A(PARTITION +AVAIL|NODELIST +NODES)`), "is sinfo's output, which lists nodes", "give the output of scontrol show nodes after --cluster"},
	{regexp.MustCompile(`\AJOBID +PARTITION +NAME`), "is squeue's output, which has no finished jobs", "export the history with sacct -P"},
	{
		regexp.MustCompile(`(?m)^"(JOB_FINISH2?|JOB_NEW|JOB_RESIZE|EVENT_ADRSV_FINISH)" "|\AJOBID +USER +STAT +QUEUE|^Accounting information about jobs`),
		"is from LSF, whose own formats usher does not read",
		"save the jobs as CSV, with their submit, start and finish times and their processors, and usher will offer a --map",
	},
	{
		regexp.MustCompile(`(?m)\A={20,}\s+qname |^([^:\n]*:){8}\d{9,13}:\d+:\d+:\d+:\d+:|\A# Version: .*\s+#\s+# DO NOT MODIFY`),
		"is Grid Engine's accounting, which usher does not read",
		`make CSV of its accounting file, with awk -F: -v OFS=, 'BEGIN {print "arrival,start,end,count,cpu,customer"} NF > 35 {print $9,$10,$11,$35,1,$4}', ` +
			"and pass --map arrival=arrival (or arrival=arrival:ms for times of 13 digits)",
	},
}

// NearMiss explains a file that has no usable header, where its start says what it is.
func (in *Input) NearMiss() error {
	start := bytes.TrimSpace(in.Head[:min(len(in.Head), 4096)])
	for _, miss := range nearMisses {
		if miss.start.Match(start) {
			return fault.At(in.Name, 0, miss.cause, miss.fix)
		}
	}
	return nil
}
