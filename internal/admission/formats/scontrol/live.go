package scontrol

import (
	"io"

	"github.com/usher/usher/internal/textfile"
)

// Node is one node, for a caller that follows a cluster as it runs.
type Node struct {
	Name                  string
	CPUs, MemoryMiB, GPUs int
	// These lists are sorted, and separated by spaces.
	GPUModels, Partitions, Features string
	// Open is false where Slurm starts no job, as on a node that is down or drained.
	Open bool
}

// Nodes reads the output of scontrol show nodes. It leaves out those that are in no partition, or not yet installed.
func Nodes(name string, text io.Reader) (nodes []Node, err error) {
	err = eachRecord(name, text, func(r record) error {
		s, err := r.shape()
		if err == nil && s.partitions != "" && !r.hasState("FUTURE") {
			nodes = append(nodes, Node{
				Name: r.fields["NodeName"], CPUs: s.cpus, MemoryMiB: s.memoryMiB, GPUs: s.gpus,
				GPUModels: s.models, Partitions: s.partitions, Features: s.features,
				Open: !r.hasState("DOWN", "DRAIN", "FAIL", "NOT_RESPONDING", "INVALID_REG"),
			})
		}
		return textfile.Locate(err, name, r.line, "")
	})
	return nodes, err
}
