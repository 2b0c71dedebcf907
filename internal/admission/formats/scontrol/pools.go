package scontrol

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

// Convert returns a cluster file with a pool for each kind of node, and lines for the user on
// what it assumed. The name is for messages.
func Convert(name string, text io.Reader) (yaml []byte, notices []string, err error) {
	site := &site{lines: map[string]int{}, byShape: map[shape]*pool{}, stems: map[string]int{}}
	if err := eachRecord(name, text, func(r record) error { return textfile.Locate(site.add(r), name, r.line, "") }); err != nil {
		return nil, nil, err
	}
	if len(site.pools) == 0 {
		return nil, nil, fault.At(name, 0, "lists no node that is in a partition", exportFix)
	}
	if len(site.pools) > cluster.MaxPools {
		site.dropFeatures()
		notices = append(notices, name+": the nodes' features are left out, since they would make too many kinds of node")
	}
	for _, notice := range []struct {
		text  string
		nodes []string
	}{
		{"left out, as in no partition or not yet installed: ", site.unused},
		{"counted, though down or drained now: ", site.down},
		{"AccountingStorageTRES seems to lack gres/gpu, so sacct may not show the GPUs that jobs took on: ", site.unaccounted},
	} {
		if len(notice.nodes) > 0 {
			notices = append(notices, name+": "+notice.text+spelling.List(notice.nodes))
		}
	}
	return site.yaml(), notices, nil
}

type pool struct {
	shape
	name  string
	count int
}

type site struct {
	pools                     []*pool
	byShape                   map[shape]*pool
	lines                     map[string]int // by node
	stems                     map[string]int // how many pools are named after each
	unused, down, unaccounted []string
}

func (s *site) add(r record) error {
	name := r.fields["NodeName"]
	if first, repeated := s.lines[name]; repeated {
		return fault.Usage(fmt.Sprintf("node %s is already on line %d", spelling.Quote(name), first), "keep one of the two")
	}
	if s.lines[name] = r.line; len(s.lines) > cluster.MaxNodes {
		return fault.Usage(fmt.Sprintf("there are over %d nodes", cluster.MaxNodes), "model a part of the cluster")
	}
	shape, err := r.shape()
	if err != nil {
		return err
	}
	if shape.partitions == "" || r.hasState("FUTURE") {
		s.unused = append(s.unused, name)
		return nil
	}
	if r.hasState("DOWN", "DRAIN", "FAIL") {
		s.down = append(s.down, name)
	}
	if tres := r.fields["CfgTRES"]; shape.gpus > 0 && tres != "" && !strings.Contains(tres, "gres/gpu") {
		s.unaccounted = append(s.unaccounted, name)
	}
	if s.byShape[shape] == nil {
		s.byShape[shape] = &pool{shape: shape, name: s.newPoolName(name)}
		s.pools = append(s.pools, s.byShape[shape])
	}
	s.byShape[shape].count++
	return nil
}

// dropFeatures joins the pools that differ only in their features.
func (s *site) dropFeatures() {
	byShape := map[shape]*pool{}
	s.pools = slices.DeleteFunc(s.pools, func(p *pool) bool {
		p.features = ""
		if first := byShape[p.shape]; first != nil {
			first.count += p.count
			return true
		}
		byShape[p.shape] = p
		return false
	})
}

var plainPrefix = regexp.MustCompile(`^[A-Za-z0-9-]*`)

// newPoolName calls the pools of a100-01 and a100-09, if they differ, a100 and a100_2.
func (s *site) newPoolName(node string) string {
	stem := cmp.Or(strings.Trim(strings.TrimRight(plainPrefix.FindString(node), "0123456789"), "-"), "node")
	if s.stems[stem]++; s.stems[stem] > 1 {
		return stem + "_" + strconv.Itoa(s.stems[stem])
	}
	return stem
}

// yaml quotes as Go does, which YAML reads alike.
func (s *site) yaml() []byte {
	text := []byte("# Slurm's nodes, in pools of identical ones. A job of sacct's runs on those that list its partition.\nnodes:\n")
	for _, p := range s.pools {
		text = fmt.Appendf(text, "  - name: %q\n    count: %d\n    capacity: {cpu: %d, memory: %dMi", p.name, p.count, p.cpus, p.memoryMiB)
		if p.gpus > 0 {
			text = fmt.Appendf(text, ", gpu: %d", p.gpus)
		}
		text = fmt.Appendf(text, "}\n    labels: {partition: %q", p.partitions)
		if p.models != "" {
			text = fmt.Appendf(text, ", model: %q", p.models)
		}
		if p.features != "" {
			text = fmt.Appendf(text, ", features: %q", p.features)
		}
		text = append(text, "}\n"...)
	}
	return text
}
