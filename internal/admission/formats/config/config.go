// Package config reads scenario and cluster files: usher's YAML, a table of hosts, or Kubernetes' or Slurm's list of nodes.
package config

import (
	"bufio"
	"bytes"
	_ "embed"
	"errors"
	"io"
	"os"
	"regexp"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/fleetlist"
	"github.com/usher/usher/internal/admission/formats/kubelist"
	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

// Reference names the embedded cloud of Feldman et al., unless a file has that name.
const Reference = "reference"

var (
	//go:embed reference.yaml
	reference []byte
	//go:embed template.yaml
	template []byte
)

// Template returns a commented scenario to start from.
func Template() []byte { return bytes.Clone(template) }

// Load reads the file at path, or "-" for standard input.
func Load(path string) (*workload.Scenario, error) {
	scenario, _, err := LoadWithNotices(path)
	return scenario, err
}

// LoadWithNotices is Load, and also returns lines for the user on what was left out.
func LoadWithNotices(path string) (*workload.Scenario, []string, error) {
	if path == Reference {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			scenario, err := Parse(path, reference)
			return scenario, nil, err
		}
	}
	file, err := textfile.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	return read(file)
}

// Parse reads data as the contents of a file called name.
func Parse(name string, data []byte) (*workload.Scenario, error) {
	file, err := textfile.New(name, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	scenario, _, err := read(file)
	return scenario, err
}

var sinfoHeader = regexp.MustCompile(`\A(\w{3} \w{3} +\d+ [\d: ]+\n)?\s*([A-Z_:()/]+[ |,]+)*(PARTITION|NODELIST|HOSTNAMES)[ |,]+[A-Z]`)

func read(file *textfile.File) (*workload.Scenario, []string, error) {
	text := bufio.NewReader(file)
	head, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if kubelist.Detect(head) {
		return readNodeList(file.Name, text)
	}
	if fleetlist.ListsHosts(head) {
		return readHostTable(textfile.Plain(file.Name, text))
	}
	if sinfoHeader.Match(head) {
		return nil, nil, fault.At(file.Name, 1, "this is sinfo's output, which lacks the nodes' sizes or names", "give the output of scontrol show nodes")
	}
	var data []byte
	var notices []string
	if scontrol.Detect(head) {
		data, notices, err = scontrol.Convert(file.Name, text)
	} else {
		data, err = readYAML(file.Name, text, "list identical nodes as one pool with a count, and check that this is not the trace")
	}
	if err != nil {
		return nil, nil, err
	}
	scenario, err := readScenario(file.Name, data)
	return scenario, notices, err
}
