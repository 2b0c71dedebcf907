package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/formats/ingest/sacct"
)

// record plays a stream on a Slurm of its own, and saves in a folder what an admin would export.
func record(s *scope, seed int, lines []string, folder string) {
	c, jobs := startCluster(s, lines...), stream(seed, *span, 0)
	began := time.Now()
	for _, j := range jobs {
		time.Sleep(time.Until(began.Add(j.arrival)))
		submit(c, j)
	}
	for c.Run("squeue", "--noheader") != "" {
		time.Sleep(2 * time.Second)
	}
	c.AwaitAccounts(len(jobs))
	for name, command := range map[string]string{
		"jobs": "sacct -a -X -P -S now-1day --format " + sacct.ExportFields, "nodes": "scontrol show nodes",
		"config": "scontrol show config", "shares": "sshare -a -P",
	} {
		words := strings.Fields(command)
		kit.Check(os.WriteFile(filepath.Join(folder, name), []byte(c.Run(words[0], words[1:]...)), 0o600))
	}
}

type waits struct {
	Started int     `json:"started"`
	MeanSec float64 `json:"mean_seconds"`
}

// replay returns the waits that usher backtest gives for those exports under a policy, and the recorded ones.
func replay(folder, policy string) (replayed, recorded waits) {
	in := func(name string) string { return filepath.Join(folder, name) }
	cmd := exec.Command(*binary, "backtest", in("jobs"), "--cluster", in("nodes"), "--slurm-config", in("config"), //nolint:gosec // it is usher
		"--sshare", in("shares"), "--patience", "forever", "--objective", "slowdown", "--policy", policy, "--json")
	cmd.Stderr = os.Stderr
	var result struct {
		Waits    waits `json:"waits"`
		Recorded waits `json:"recorded_waits"`
	}
	kit.Check(json.Unmarshal(kit.Must(cmd.Output()), &result))
	return result.Waits, result.Recorded
}

// printModel sets the waits under --policy fair-share beside those of the real Slurm that it models.
func printModel() {
	root := *keep
	if root == "" {
		root = kit.Must(os.MkdirTemp("", "usher-bench"))
		defer os.RemoveAll(root) //nolint:errcheck // it is a temporary folder
	}
	priorities, lines := []string{"arrival", "fair share"}, [][]string{nil, weights}
	folders, failures := make([]string, 2**pairs), make([]error, 2**pairs)
	var runs sync.WaitGroup
	for i := range folders {
		folders[i] = filepath.Join(root, fmt.Sprintf("model-seed%d-%d", *firstSeed+i/2, i%2))
		kit.Check(os.MkdirAll(folders[i], 0o700))
		runs.Go(func() {
			failures[i] = within(func(s *scope) { record(s, *firstSeed+i/2, lines[i%2], folders[i]) })
		})
	}
	runs.Wait()
	kit.Check(errors.Join(failures...))
	kit.Header("Stream", "Slurm goes by", "Jobs", "Slurm's mean wait, s", "The model's", "EASY's")
	for i, folder := range folders {
		model, slurm := replay(folder, "fair-share")
		easy, _ := replay(folder, "easy")
		kit.Row("%d | %s | %d | %.1f | %.1f (%+.0f%%) | %.1f (%+.0f%%)", *firstSeed+i/2, priorities[i%2], slurm.Started, slurm.MeanSec,
			model.MeanSec, 100*(model.MeanSec/slurm.MeanSec-1), easy.MeanSec, 100*(easy.MeanSec/slurm.MeanSec-1))
	}
}
