package sacct

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// ask makes a job one copy for each of its nodes, among which its totals are divided.
func (r *reader) ask(cells []string) (a reading.Ask, err error) {
	a = reading.Ask{TypeName: r.kind.Cell(cells), Customer: r.customer.Cell(cells), Totals: reading.AllTotals, Spread: cluster.ByNode, Ran: true}
	r.constrain(&a, cells)
	// What a job was given counts before what it asked for.
	tres := parseTRES(r.reqTRES.Cell(cells))
	maps.Copy(tres, parseTRES(r.allocTRES.Cell(cells)))
	if a.Count, err = count(cmp.Or(tres["node"], r.nodes.Cell(cells), "1"), cluster.MaxCount); err != nil {
		return a, reading.About("the number of nodes", err)
	}
	cpus, err := count(cmp.Or(tres["cpu"], r.cpus.Cell(cells)), int(cluster.MaxAmount/cluster.Unit))
	if err != nil {
		return a, reading.About("the number of CPUs", err)
	}
	if err := r.trace.Want(&a, "cpu", cluster.Amount(cpus)*cluster.Unit); err != nil {
		return a, err
	}
	memory, err := r.totalMemory(cmp.Or(tres["mem"], r.memory.Cell(cells)), cpus, a.Count)
	if err != nil {
		return a, reading.About("memory", err)
	}
	if err := r.trace.Want(&a, "memory", memory); err != nil {
		return a, err
	}
	return a, r.wantGRES(&a, tres, r.gres.Cell(cells))
}

// gpuModels returns the models that a list of TRES names, with bars between.
func gpuModels(tres map[string]string) string {
	var models []string
	for name := range tres {
		if model, found := strings.CutPrefix(name, "gres/gpu:"); found {
			models = append(models, model)
		}
	}
	slices.Sort(models)
	return strings.Join(models, "|")
}

// constrain binds a job to its partition, GPU model and features.
func (r *reader) constrain(a *reading.Ask, cells []string) {
	a.Constrain(reading.PartitionLabel, strings.ReplaceAll(r.partition.Cell(cells), ",", "|"))
	// A job that asked for any GPU may have any. Only where the request is not shown does what it got stand in.
	a.Constrain(reading.ModelLabel, gpuModels(parseTRES(cmp.Or(r.reqTRES.Cell(cells), r.allocTRES.Cell(cells)))))
	if features := r.constraints.Cell(cells); !strings.Contains(features, "*") && features != "(null)" {
		a.Constrain(reading.FeaturesLabel, features)
	}
}

// parseTRES reads "cpu=8,mem=24000M,node=1,gres/gpu=2".
func parseTRES(text string) map[string]string {
	tres := map[string]string{}
	for pair := range strings.SplitSeq(strings.ToLower(text), ",") {
		if name, value, found := strings.Cut(pair, "="); found {
			tres[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return tres
}

// count reads a count, which sacct may shorten: 1.50K is 1,536.
func count(text string, limit int) (int, error) {
	if short, found := strings.CutSuffix(strings.ToUpper(text), "K"); found {
		if value, err := notation.Number(short); err == nil {
			if value < 1 { // two decimals of 1,024 do not tell 1 from 5
				return 0, notation.Fault(text, "is rounded too far", "export without --units, or with AllocTRES")
			}
			text = strconv.FormatFloat(math.Round(value*1024), 'f', 0, 64)
		}
	}
	return units.Count(text, limit)
}

// totalMemory reads a size in binary units. It is for each CPU if it ends in c, for each
// node if it ends in n, and else for the whole job.
func (r *reader) totalMemory(text string, cpus, nodes int) (cluster.Amount, error) {
	// Some versions print their internal mark of "per CPU", the top bit of 32, as if it were memory.
	const perCPUFlag = (1 << 31) * cluster.Unit / 1024
	size := strings.TrimRight(strings.ToUpper(text), "CN?")
	scope := strings.ToUpper(text)[len(size):]
	if size == "" {
		return 0, nil
	}
	if !strings.ContainsAny(size, "KMGTP") {
		size += "M"
	}
	memory, err := units.Amount("memory", size+"i", units.Up)
	if err != nil {
		return 0, fault.Usage(spelling.Quote(text)+" is not a size", "write it as sacct does, such as 4000M, 4Gc or 16Gn")
	}
	if scope != "" && memory >= perCPUFlag && memory < 2*perCPUFlag {
		memory, scope = memory-perCPUFlag, "C"
	}
	if memory == 0 {
		r.trace.Notice("jobs that record no memory, as with --mem=0, are replayed with none")
	}
	times := cluster.Amount(max(map[string]int{"N": nodes, "C": cpus}[scope], 1))
	if memory > cluster.MaxTotal/times {
		return 0, fault.Usage(spelling.Quote(text)+" is too large", "remove the row")
	}
	return memory * times, nil
}
