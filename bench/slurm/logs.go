package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/model"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/admission/formats/scontrol"
)

// printLogs gives what shadow mode would predict, before any tuning, for a stretch of three supercomputers' logs.
func printLogs() {
	const from, jobs = 10_000, 6000
	ctx := context.Background()
	kit.Header("Log", "Slurm goes by", "Slowdown, Slurm", "Change", "Widest tenth's 99% wait, ratio")
	for _, log := range []struct {
		name string
		cpus int
	}{{"kth", 100}, {"ctc", 338}, {"hpc2n", 240}} {
		trace, _, err := ingest.Read(ctx, filepath.Join(*data, "queues", log.name+".csv.gz"), nil, ingest.Options{})
		kit.Check(err)
		var history []commands.Job
		for _, row := range trace.Rows[from : from+jobs] {
			user, cpus := row.Request.Customer.Text, int64(row.Request.Demand[0]/cluster.Unit)
			history = append(history, commands.Job{
				ID: row.ID, Phase: commands.Ended, Eligible: row.Arrival, Start: row.Arrival, End: row.Arrival + row.Lifetime,
				Ask: commands.Ask{Account: user, User: user, Partitions: "all", Limit: row.Request.DeclaredLifetime, Nodes: 1, CPUs: cpus},
			})
		}
		for _, rule := range [][2]string{{"arrival", ""}, {"fair share", strings.Join(weights[:3], "\n")}} {
			site := &model.Site{Settings: &scontrol.Settings{}, Nodes: []scontrol.Node{{Name: "all", CPUs: log.cpus, Partitions: "all", Open: true}}}
			kit.Check(site.Settings.ReadConfig("weights", strings.NewReader(fmt.Sprintln("PriorityType=priority/multifactor\n"+rule[1]))))
			limit, _ := site.DefaultCap()
			_, p := model.NewStudy(site, history, model.Settings{Cap: limit, Interval: 15 * cluster.Second, Seed: 1}).Predict(ctx, model.Prior())
			kit.Row("%s | %s | %.0f | %+.0f%% | %.2f", log.name, rule[0], p.Alone.MeanSlowdown, 100*p.SlowdownChange, p.WithUsher.WideP99Sec/p.Alone.WideP99Sec)
		}
	}
}
