package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/samples/slurmsite"
)

// The prior order was chosen on seeds below firstSeed.
const firstSeed, seedsPerMix = 1000, 30

var mixes = []struct {
	name string
	slurmsite.Mix
}{
	{"As in the guide", slurmsite.Usual},
	{"Load × 0.8", slurmsite.Mix{Load: 0.8, Length: 1, OneFailsIn: 5}},
	{"Load × 1.2", slurmsite.Mix{Load: 1.2, Length: 1, OneFailsIn: 5}},
	{"Jobs × 3 as long", slurmsite.Mix{Load: 1, Length: 3, OneFailsIn: 5}},
	{"Jobs × 0.4 as long, a tenth fail", slurmsite.Mix{Load: 1, Length: 0.4, OneFailsIn: 10}},
	{"Hardly any fail, so more load", slurmsite.Mix{Load: 1, Length: 1, OneFailsIn: 1000}},
}

// ratios are usher's figures over EASY's, one for each history.
type ratios struct{ slowdown, meanWait, widestP99 []float64 }

func replayGenerated(ctx context.Context, mix slurmsite.Mix, first numeric.Seed, histories int) (ratios, error) {
	var all ratios
	for i := range numeric.Seed(histories) {
		site, err := config.Parse("nodes", []byte(slurmsite.Nodes()))
		if err != nil {
			return all, err
		}
		trace, _, err := ingest.ReadFrom(ctx, "jobs", strings.NewReader(slurmsite.Jobs(first+i, mix)), site, ingest.Options{})
		if err != nil {
			return all, err
		}
		r, err := learned.replay(ctx, trace, site.Cluster)
		if err != nil {
			return all, err
		}
		if r.Admitted != r.Requests {
			return all, fmt.Errorf("seed %d: of %d jobs only %d ran", first+i, r.Requests, r.Admitted)
		}
		own, easy := r.Waits, r.AdmitAll.Waits
		all.slowdown = append(all.slowdown, own.MeanSlowdown/easy.MeanSlowdown)
		all.meanWait = append(all.meanWait, own.MeanSec/easy.MeanSec)
		all.widestP99 = append(all.widestP99, own.Widest.P99Sec/easy.Widest.P99Sec)
	}
	return all, nil
}

func geometricMean(ratios []float64) numeric.Interval {
	logs := make([]float64, len(ratios))
	for i, ratio := range ratios {
		logs[i] = math.Log(ratio)
	}
	of := numeric.MeanInterval(logs)
	return numeric.Interval{Mean: math.Exp(of.Mean), Low: math.Exp(of.Low), High: math.Exp(of.High)}
}

func printGenerated(ctx context.Context, out io.Writer, histories int) error {
	fmt.Fprintln(out, "| GPU queue | Mean bounded slowdown | Histories lost | Mean wait | 99% wait, widest tenth |\n| --- | ---: | ---: | ---: | ---: |")
	cell := func(ratios []float64) string {
		mean := geometricMean(ratios)
		return fmt.Sprintf("%.2f× (%.2f to %.2f)", mean.Mean, mean.Low, mean.High)
	}
	for i, mix := range mixes {
		all, err := replayGenerated(ctx, mix.Mix, numeric.Seed(firstSeed+i*seedsPerMix), histories)
		if err != nil {
			return err
		}
		lost := 0
		for _, ratio := range all.slowdown {
			if ratio > 1 {
				lost++
			}
		}
		fmt.Fprintf(out, "| %s | %s | %d of %d | %s | %s |\n", mix.name, cell(all.slowdown), lost, histories, cell(all.meanWait), cell(all.widestP99))
	}
	return nil
}
