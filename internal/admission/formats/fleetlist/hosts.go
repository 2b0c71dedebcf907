package fleetlist

import (
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

var (
	hostHeadings  = []string{"name", "host", "hostname", "hypervisor hostname", "hypervisor", "node", "node name", "server"}
	hostResources = []string{"cpu", "memory", "disk", "gpu"}
	hostLabels    = []string{"rack", "zone", "availability_zone", "row", "datacenter", "region", "cluster", "pool", "model"}
	yamlStart     = regexp.MustCompile(`(?mi)^\s*(["']?nodes["']?\s*:|[{]|- )`)
)

// Hosts is a table of hosts.
type Hosts struct {
	Resources []string
	Hosts     []Host
	Notices   []string
}

// Host is one row of Hosts.
type Host struct {
	Name     string
	Line     int
	Capacity cluster.Vector
	// Overcommit has each resource's ratio as it was written, or "".
	Overcommit []string
	Labels     map[string]string
}

func hostTableHeadings() []string {
	return slices.Concat(hostHeadings, headingsOf("cpu"), headingsOf("memory"))
}

// ListsHosts reports whether the start of a file is that of a table of hosts, and not of YAML or a trace.
func ListsHosts(head []byte) bool {
	if yamlStart.Match(head) {
		return false
	}
	found := delimited.FindTable(&delimited.Input{Head: head}, hostTableHeadings())
	has := func(heading string) bool { return spelling.Index(found.Header, heading) >= 0 }
	return found.Matches >= 2 && slices.ContainsFunc(hostHeadings, has) && !has("arrival") && !has("lifetime")
}

// ReadHosts reads a table with a row for each host: its name, its resources and perhaps its rack or zone.
func ReadHosts(file *textfile.File) (*Hosts, error) {
	in, err := delimited.NewInput(file, "export the hosts again")
	if err != nil {
		return nil, err
	}
	t, err := openTable(&reading.Input{Input: in}, hostTableHeadings())
	if err != nil {
		return nil, err
	}
	r := &hostReader{table: t, name: t.bind("name", hostHeadings...)}
	hosts := &Hosts{}
	for _, resource := range hostResources {
		if c := t.bindResource(resource); c.Present() {
			ratio := t.bind(resource+"_overcommit", resource+" overcommit", resource+" allocation ratio")
			hosts.Resources, r.amounts, r.ratios = append(hosts.Resources, resource), append(r.amounts, c), append(r.ratios, ratio)
		}
	}
	for _, label := range hostLabels {
		r.labels = append(r.labels, t.bind(label, label))
	}
	if !r.name.Present() || len(r.amounts) == 0 {
		t.fail("the header lacks the hosts' names or sizes", "name the columns as in name,cpu,memory")
	}
	if t.err != nil {
		return nil, t.err
	}
	t.noteColumns()
	reading.SettleMarks(t.Table, t.Sample(), r.amounts)
	isHost := func(cells []string) bool { // a row of totals has amounts too, so only its name tells
		return r.name.Cell(cells) != "" && !trimming.MatchString(r.name.Cell(cells)) && totalsLabel.FindString(r.name.Cell(cells)) != strings.TrimSuffix(r.name.Cell(cells), ":")
	}
	err = t.rows(r.name, cluster.MaxNodes, isHost, func(cells []string, line int) error {
		host, err := r.read(cells, line)
		hosts.Hosts = append(hosts.Hosts, host)
		return err
	})
	if err == nil && len(hosts.Hosts) == 0 {
		err = fault.At(file.Name, 0, "lists no host", "export the hosts again")
	}
	hosts.Notices = t.notices
	return hosts, err
}

type hostReader struct {
	*table
	name                    *reading.Column
	amounts, ratios, labels []*reading.Column
}

func (r *hostReader) read(cells []string, line int) (host Host, err error) {
	const mostGiB = 16_384 // of memory; a larger bare number is nearly always in MiB
	host = Host{Name: r.name.Text(cells), Line: line, Capacity: make(cluster.Vector, len(r.amounts)), Labels: map[string]string{}}
	for j, c := range r.amounts {
		host.Overcommit = append(host.Overcommit, r.ratios[j].Optional(cells))
		text := c.Optional(cells)
		if text == "" && (c.Field == "cpu" || c.Field == "memory") {
			return host, fault.Usage(spelling.Quote(host.Name)+" has no "+c.Field, "fill it in, or remove the row")
		}
		if text == "" {
			continue
		}
		if text, err = c.Plain(text); err != nil {
			return host, reading.About(c.Field, err)
		}
		isBare := strings.Trim(text, "0123456789.+eE") == ""
		if isBare {
			text += c.Unit
		}
		if host.Capacity[j], err = units.Amount(c.Field, text, units.Down); err != nil {
			return host, reading.About(c.Field, err)
		}
		if c.Field == "memory" && isBare && c.Unit == "" && host.Capacity[j] >= mostGiB*cluster.Unit {
			return host, fault.Usage("memory "+spelling.Quote(text)+" seems not to be in GiB", `give its unit in the heading, as in "Memory (MiB)"`)
		}
	}
	if slices.Max(host.Capacity) == 0 {
		return host, fault.Usage(spelling.Quote(host.Name)+" has no capacity", "fill it in, or remove the row")
	}
	for _, c := range r.labels {
		if c.Optional(cells) != "" {
			host.Labels[c.Field] = c.Text(cells)
		}
	}
	return host, nil
}
