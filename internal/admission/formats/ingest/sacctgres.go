package ingest

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/notation"
)

// wantGRES adds GPUs and other generic resources: those in TRES or else, from versions
// before 20.11, those in a list such as "gpu:v100:2".
func (r *sacctReader) wantGRES(a *ask, tres map[string]string, list string) error {
	given, nodes := map[string]string{}, a.count
	for name, value := range tres {
		// gpumem and gpuutil measure use; they are not allocated.
		if name, found := strings.CutPrefix(name, "gres/"); found && name != "gpumem" && name != "gpuutil" {
			given[name] = value
		}
	}
	if list = strings.ToLower(list); len(given) == 0 {
		// AllocGRES is the job's total, while ReqGRES repeats --gres, which is for each node.
		if given = parseGRESList(list); r.gres.field == "ReqGRES" && !strings.HasPrefix(list, "per_job:") {
			if nodes = 1; len(given) > 0 && a.count > 1 {
				r.trace.notice("ReqGRES is read as for each node; to be sure, export AllocTRES or AllocGRES")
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
			return about("gres/"+name, err)
		}
		totals[resource] = min(totals[resource]+amount, cluster.MaxTotal)
	}
	r.sawGPU = r.sawGPU || totals["gpu"] > 0
	for _, resource := range slices.Sorted(maps.Keys(totals)) {
		if err := r.trace.want(a, resource, perNode(totals[resource], nodes)); err != nil {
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
		name, count := cutUnit(item)
		if count == "" || strings.Trim(count, "0123456789") != "" {
			name, count = strings.TrimSuffix(name+":"+count, ":"), "1"
		}
		if strings.HasPrefix(name, "gpu") {
			given[name] = count
		}
	}
	return given
}
