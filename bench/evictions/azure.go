//go:build unix

package main

import (
	"compress/gzip"
	"encoding/csv"
	"os"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/numeric"
)

const azureFolder = shared + "/data/azure-vm/"

// azure keeps one in so many of the trace's bursts, and one in so many of their VMs.
// A burst is the VMs of one type that start at one instant.
func (b bench) azure(name string, oneBurstIn, oneVMIn int) trace {
	const arrival, kind = 1, 3 // columns
	file := kit.Must(os.Open(azureFolder + "trace-evictable.csv.gz"))
	defer file.Close()
	rows := kit.Must(csv.NewReader(kit.Must(gzip.NewReader(file))).ReadAll())
	random, keeps, kept := numeric.Seed(1).Random(), map[[2]string]bool{}, rows[:1]
	for _, row := range rows[1:] {
		burst := [2]string{row[arrival], row[kind]}
		if _, drawn := keeps[burst]; !drawn {
			keeps[burst] = random.IntN(oneBurstIn) == 0
		}
		if keeps[burst] && random.IntN(oneVMIn) == 0 {
			kept = append(kept, row)
		}
	}
	return trace{name, b.write(kept), azureFolder + "cluster.yaml", "cpu=48,memory=192"}
}
