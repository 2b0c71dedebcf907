package sacct

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/notation"
)

// wantGRES adds GPUs and other generic resources: those in TRES or else, from versions
// before 20.11, those in a list such as "gpu:v100:2".
func (r *reader) wantGRES(a *reading.Ask, tres map[string]string, list string) error {
	given, times := map[string]string{}, cluster.Amount(1)
	for name, value := range tres {
		// gpumem and gpuutil measure use; they are not allocated.
		if name, found := strings.CutPrefix(name, "gres/"); found && name != "gpumem" && name != "gpuutil" {
			given[name] = value
		}
	}
	if list = strings.ToLower(list); len(given) == 0 {
		// AllocGRES is the job's total, while ReqGRES repeats --gres, which is for each node.
		if given = parseGRESList(list); r.gres.Field == "ReqGRES" && !strings.HasPrefix(list, "per_job:") {
			times = cluster.Amount(a.Count)
			if len(given) > 0 && a.Count > 1 {
				r.trace.Notice("ReqGRES is read as for each node; to be sure, export AllocTRES or AllocGRES")
			}
		}
	}
	totals := map[string]cluster.Amount{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		resource, model, _ := strings.Cut(name, ":")
		if _, summed := given[resource]; summed && model != "" {
			continue // gres/gpu includes gres/gpu:a100
		}
		amount, err := gresAmount(resource, given[name])
		if err != nil {
			return reading.About("gres/"+name, err)
		}
		totals[resource] = min(totals[resource]+amount, cluster.MaxTotal)
	}
	r.sawGPU = r.sawGPU || totals["gpu"] > 0
	for _, resource := range slices.Sorted(maps.Keys(totals)) {
		if err := r.trace.Want(a, resource, min(totals[resource], cluster.MaxTotal/times)*times); err != nil {
			return err
		}
	}
	return nil
}

// gresAmount reads a count or, for the likes of scratch space, a size. Slurm does not say
// which it is, but only bytes come by the million.
func gresAmount(resource, text string) (cluster.Amount, error) {
	const mebibyte = 1 << 20
	text = strings.ToUpper(text)
	if short, found := strings.CutSuffix(text, "K"); found {
		if value, err := notation.Number(short); err == nil {
			text = strconv.FormatFloat(math.Round(value*1024), 'f', 0, 64)
		}
	}
	if value, err := notation.Number(text); err == nil && value >= mebibyte {
		text += "B"
	} else if strings.ContainsAny(text, "MGTP") {
		text += "i"
	}
	return units.Amount(resource, text, units.Up)
}

func parseGRESList(list string) map[string]string {
	given := map[string]string{}
	for item := range strings.SplitSeq(list, ",") {
		item, _, _ = strings.Cut(item, "(") // (IDX:0-1)
		for _, prefix := range []string{"per_node:", "per_job:", "gres:"} {
			item = strings.TrimPrefix(item, prefix)
		}
		name, count := reading.CutUnit(item)
		if count == "" || strings.Trim(count, "0123456789") != "" {
			name, count = strings.TrimSuffix(name+":"+count, ":"), "1"
		}
		if strings.HasPrefix(name, "gpu") {
			given[name] = count
		}
	}
	return given
}
