package pbs

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/spelling"
)

// A host is what a job had of one node.
type host struct{ cpus, memory, gpus cluster.Amount }

// hosts are a job's, by name.
type hosts map[string]*host

func (h hosts) named(name string) *host {
	if h[name] == nil {
		h[name] = &host{}
	}
	return h[name]
}

// shape gives a job one copy for each of its hosts.
func (r *reader) shape(fields record) (*reading.Shape, error) {
	a := reading.Ask{
		TypeName: fields[r.typeKey], Customer: cmp.Or(fields[r.customerKey], fields["account"], fields["group"], fields["user"]),
		Spread: cluster.ByNode, Ran: true,
	}
	for _, key := range []string{r.customerKey, r.typeKey} {
		if key != "" && fields[key] == "" {
			r.trace.Notice("some jobs have no field " + spelling.Quote(key) + ", and are named as without --map")
		}
	}
	a.Constrain(reading.PartitionLabel, fields["queue"])
	all, err := hostsOf(fields)
	var nodes []cluster.Vector
	for _, name := range slices.Sorted(maps.Keys(all)) {
		var node reading.Ask
		h := all[name]
		err = cmp.Or(err, r.trace.Want(&node, "cpu", h.cpus), r.trace.Want(&node, "memory", h.memory), r.trace.Want(&node, "gpu", h.gpus))
		nodes = append(nodes, node.Demand)
	}
	if err != nil {
		return nil, err
	}
	return r.trace.ShapeOfNodes(a, nodes)
}

// A parser reads amounts, and keeps the first fault.
type parser struct{ err error }

func (p *parser) count(key, text string) cluster.Amount {
	amount, err := units.Amount("cpu", cmp.Or(text, "0"), units.Up)
	p.err = cmp.Or(p.err, reading.About(key, err))
	return amount
}

// size reads bytes or words of eight, with a binary prefix: 4gb.
func (p *parser) size(key, text string) cluster.Amount {
	number, inWords := strings.CutSuffix(strings.ToLower(cmp.Or(text, "0")), "w")
	number = strings.TrimSuffix(number, "b")
	if strings.ContainsAny(number, "kmgtp") {
		number += "i"
	}
	amount, err := units.Amount("memory", number+"b", units.Up)
	p.err = cmp.Or(p.err, reading.About(key, err))
	if inWords {
		amount *= 8
	}
	return amount
}

// add keeps a sum from overflowing, and still over the limit that refuses it.
func add(sum *cluster.Amount, amount cluster.Amount) { *sum = min(*sum+amount, cluster.MaxAmount+1) }

func hostsOf(fields record) (hosts, error) {
	all, p := hosts{}, &parser{}
	if fields["exec_vnode"] != "" {
		p.addChunks(all, fields)
	} else {
		p.addSlots(all, fields)
	}
	var sum host
	for _, h := range all {
		add(&sum.cpus, h.cpus)
		add(&sum.memory, h.memory)
		add(&sum.gpus, h.gpus)
	}
	if sum.cpus == 0 && p.err == nil {
		return nil, reading.Impossible("the job ran on no processor", "correct or remove the record")
	}
	// What the hosts do not show is the job's request. Torque's pmem is for each processor, and its gpus= for each node.
	asked := func(key string) (string, string) { return "Resource_List." + key, fields["Resource_List."+key] }
	memory, memoryPerCPU, gpus := p.size(asked("mem")), p.size(asked("pmem")), p.count(asked("ngpus"))
	gpusPerNode := cluster.Amount(0)
	if match := gpusOfANode.FindStringSubmatch(fields["Resource_List.nodes"]); match != nil {
		gpusPerNode = p.count("gpus", match[1])
	}
	for i, name := range slices.Sorted(maps.Keys(all)) {
		h := all[name]
		if sum.memory == 0 {
			share := max(memory.Float()/max(sum.cpus.Float(), 1), memoryPerCPU.Float()) * h.cpus.Float()
			h.memory = cluster.Amount(math.Round(min(share*float64(cluster.Unit), float64(cluster.MaxAmount+cluster.Unit))))
		}
		if sum.gpus == 0 {
			h.gpus = max(gpusPerNode, (gpus/cluster.Unit+cluster.Amount(len(all)-1-i))/cluster.Amount(len(all))*cluster.Unit)
		}
	}
	return all, p.err
}

var gpusOfANode = regexp.MustCompile(`:gpus=(\d+)`)

// addChunks reads PBS's "(n1:ncpus=4:mem=8gb)+(n2[0]:ncpus=2+n2[1]:ncpus=2)". exec_host names each chunk's host.
func (p *parser) addChunks(all hosts, fields record) {
	chunks, names := strings.Split(strings.Trim(fields["exec_vnode"], "()"), ")+("), strings.Split(fields["exec_host"], "+")
	for i, chunk := range chunks {
		for vnode := range strings.SplitSeq(chunk, "+") {
			name, resources, _ := strings.Cut(vnode, ":")
			name, _, _ = strings.Cut(name, "[")
			if len(names) == len(chunks) && names[i] != "" {
				name, _, _ = strings.Cut(names[i], "/")
			}
			h := all.named(name)
			for resource := range strings.SplitSeq(resources, ":") {
				switch key, value, _ := strings.Cut(resource, "="); key {
				case "ncpus":
					add(&h.cpus, p.count(key, value))
				case "mem":
					add(&h.memory, p.size(key, value))
				case "ngpus":
					add(&h.gpus, p.count(key, value))
				}
			}
		}
	}
}

// addSlots reads Torque's "n1/0+n1/1" or "n1/0-3,7", and PBS's "n1/0*8".
func (p *parser) addSlots(all hosts, fields record) {
	for item := range strings.SplitSeq(fields["exec_host"], "+") {
		name, slots, _ := strings.Cut(item, "/")
		add(&all.named(name).cpus, p.slots(slots))
	}
	for item := range strings.SplitSeq(fields["exec_gpus"], "+") {
		if name, slots, found := strings.Cut(item, "-gpu/"); found {
			add(&all.named(name).gpus, p.slots(slots))
		}
	}
	for _, h := range all {
		if len(all) == 1 { // a job that asks for ncpus may show one slot
			h.cpus = max(h.cpus, p.count("Resource_List.ncpus", fields["Resource_List.ncpus"]))
		}
	}
}

func (p *parser) slots(list string) (slots cluster.Amount) {
	if _, times, found := strings.Cut(list, "*"); found {
		return p.count("exec_host", times)
	}
	for span := range strings.SplitSeq(list, ",") {
		first, last, _ := strings.Cut(span, "-")
		add(&slots, max(p.count("exec_host", cmp.Or(last, first))-p.count("exec_host", first), 0)+cluster.Unit)
	}
	return slots
}
