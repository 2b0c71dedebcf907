// Package scontrol turns the output of Slurm's scontrol show nodes into a cluster file.
package scontrol

import (
	"bufio"
	"cmp"
	"errors"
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

const (
	maxLineBytes = 1 << 20
	exportFix    = "give the output of scontrol show nodes"
)

var (
	firstField = regexp.MustCompile(`(?m)^\s*NodeName=\S`)
	brackets   = regexp.MustCompile(`\([^)]*\)`)
)

// Detect reports whether a file that starts with head lists Slurm's nodes.
func Detect(head []byte) bool { return firstField.Match(head) }

// A record is the KEY=VALUE fields of one node, which may span lines.
type record struct {
	line   int
	fields map[string]string
}

var (
	wantedKeys = []string{"NodeName", "CPUEfctv", "CPUTot", "RealMemory", "MemSpecLimit", "Gres", "State", "Partitions", "CfgTRES", "AvailableFeatures", "Features"}
	// These come last, and hold free text, which may look like fields.
	freeTextKeys = []string{"Reason", "Comment", "Extra"}
)

// eachRecord calls visit for each node.
func eachRecord(file string, text io.Reader, visit func(record) error) error {
	var current record
	flush := func() error {
		if current.fields == nil {
			return nil
		}
		return visit(current)
	}
	lines, line, inFreeText := bufio.NewScanner(text), 1, false
	lines.Buffer(nil, maxLineBytes)
	lines.Split(textfile.ScanLines)
	for ; lines.Scan(); line++ {
		if strings.HasPrefix(strings.TrimSpace(lines.Text()), "NodeName=") {
			if err := flush(); err != nil {
				return err
			}
			current, inFreeText = record{line, map[string]string{}}, false
		}
		for field := range strings.FieldsSeq(lines.Text()) {
			key, value, isField := strings.Cut(field, "=")
			inFreeText = inFreeText || isField && slices.Contains(freeTextKeys, key)
			if isField && !inFreeText && current.fields != nil && slices.Contains(wantedKeys, key) {
				current.fields[key] = value
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fault.At(file, line, "the line is over 1 MiB long", exportFix)
	} else if lines.Err() != nil {
		return lines.Err()
	}
	return flush()
}

// A shape is what makes nodes alike.
type shape struct {
	cpus, memoryMiB, gpus        int
	models, partitions, features string // sorted, and separated by spaces
}

// shape leaves out the cores and memory that Slurm keeps for the system.
func (r record) shape() (s shape, err error) {
	cpuKey := "CPUEfctv"
	if r.fields[cpuKey] == "" {
		cpuKey = "CPUTot"
	}
	if s.cpus, err = r.count(cpuKey); err != nil {
		return s, err
	}
	if s.memoryMiB, err = r.count("RealMemory"); err != nil {
		return s, err
	}
	if r.fields["MemSpecLimit"] != "" {
		kept, err := r.count("MemSpecLimit")
		if err != nil {
			return s, err
		}
		s.memoryMiB = max(s.memoryMiB-kept, 0)
	}
	s.partitions = sortedWords(strings.Split(r.fields["Partitions"], ","))
	if features := cmp.Or(r.fields["AvailableFeatures"], r.fields["Features"]); features != "(null)" {
		s.features = sortedWords(strings.Split(strings.ReplaceAll(features, "=", ":"), ",")) // a selector's value cannot hold =
	}
	return s, s.addGPUs(r.fields["Gres"])
}

func (r record) count(key string) (int, error) {
	text, found := r.fields[key]
	if !found {
		return 0, fault.Usage("the node has no "+key, exportFix+", whole, and not slurm.conf")
	}
	return count(key, text)
}

func count(what, text string) (int, error) {
	n, err := strconv.Atoi(text)
	if most := int(cluster.MaxAmount / cluster.Unit); err != nil || n < 0 || n > most {
		return 0, fault.Usage(fmt.Sprintf("%s %s is not a whole number up to %d", what, spelling.Quote(text), most), exportFix)
	}
	return n, nil
}

// addGPUs reads a list of NAME[:MODEL][:no_consume]:COUNT[(SOCKETS)], such as "gpu:a100:4(S:0,2),shard:32".
func (s *shape) addGPUs(gres string) error {
	var models []string
	for item := range strings.SplitSeq(brackets.ReplaceAllString(gres, ""), ",") {
		parts := strings.Split(item, ":")
		if parts[0] != "gpu" || slices.Contains(parts, "no_consume") {
			continue
		}
		if last := parts[len(parts)-1]; len(parts) < 3 && strings.Trim(last, "0123456789") != "" {
			parts = append(parts, "1") // slurm.conf may leave the count out
		}
		gpus, err := count("the number of GPUs", parts[len(parts)-1])
		if err != nil {
			return err
		}
		s.gpus, models = s.gpus+gpus, append(models, parts[1:len(parts)-1]...)
	}
	s.models = sortedWords(models)
	return nil
}

func sortedWords(words []string) string {
	slices.Sort(words)
	return strings.TrimSpace(strings.Join(slices.Compact(words), " "))
}

func (r record) hasState(states ...string) bool {
	return slices.ContainsFunc(strings.Split(r.fields["State"], "+"), func(state string) bool {
		return slices.Contains(states, strings.TrimRight(state, "*~#!%$@^-"))
	})
}
