package ingest

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// ask makes a job one copy for each of its nodes, with an equal part of its totals.
func (r *sacctReader) ask(cells []string) (a ask, err error) {
	a = ask{typeName: r.kind.cell(cells), customer: r.customer.cell(cells)}
	a.selector = r.partitionSelector(r.partition.cell(cells))
	// What a job was given counts before what it asked for.
	tres := parseTRES(r.reqTRES.cell(cells))
	maps.Copy(tres, parseTRES(r.allocTRES.cell(cells)))
	if a.count, err = sacctCount(cmp.Or(tres["node"], r.nodes.cell(cells), "1"), cluster.MaxCount); err != nil {
		return a, about("the number of nodes", err)
	}
	cpus, err := sacctCount(cmp.Or(tres["cpu"], r.cpus.cell(cells)), int(cluster.MaxAmount/cluster.Unit))
	if err != nil {
		return a, about("the number of CPUs", err)
	}
	if err := r.trace.want(&a, "cpu", perNode(cluster.Amount(cpus)*cluster.Unit, a.count)); err != nil {
		return a, err
	}
	memory, err := r.memoryPerNode(cmp.Or(tres["mem"], r.memory.cell(cells)), cpus, a.count)
	if err != nil {
		return a, about("memory", err)
	}
	if err := r.trace.want(&a, "memory", memory); err != nil {
		return a, err
	}
	return a, r.wantGRES(&a, tres, r.gres.cell(cells))
}

// partitionSelector picks the pools in any of a job's partitions. These overlap, so a pool's
// label lists all of its own, with spaces between.
func (r *sacctReader) partitionSelector(partitions string) string {
	if partitions == "" || !r.trace.hasLabel("partition") {
		return ""
	}
	wanted := strings.Split(partitions, ",")
	var values []string
	for _, pool := range r.trace.cluster.Pools {
		value := pool.Labels["partition"]
		if slices.ContainsFunc(strings.Fields(value), func(name string) bool { return slices.Contains(wanted, name) }) && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if values == nil {
		r.trace.notice("no pool is in partition " + spelling.Quote(partitions) + ", so its jobs may use any node")
		return ""
	}
	return "partition=" + strings.Join(values, "|")
}

func perNode(total cluster.Amount, nodes int) cluster.Amount {
	return (total + cluster.Amount(nodes) - 1) / cluster.Amount(nodes)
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

// sacctCount reads a count, which sacct may shorten: 1.50K is 1,536.
func sacctCount(text string, limit int) (int, error) {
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

// memoryPerNode reads a size in binary units. It is for each CPU if it ends in c, for each
// node if it ends in n, and else for the whole job.
func (r *sacctReader) memoryPerNode(text string, cpus, nodes int) (cluster.Amount, error) {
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
	switch {
	case memory == 0:
		r.trace.notice("jobs that record no memory, as with --mem=0, are replayed with none")
	case scope == "N":
		return memory, nil
	case scope == "C" && memory > cluster.MaxTotal/cluster.Amount(cpus):
		return 0, fault.Usage(spelling.Quote(text)+" is too large", "remove the row")
	case scope == "C":
		memory *= cluster.Amount(cpus)
	}
	return perNode(memory, nodes), nil
}
