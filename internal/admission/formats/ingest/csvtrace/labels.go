package csvtrace

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/csvcell"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

type labelColumns struct {
	user, jobName, partition, qos, spreadGroup, recordedNode *reading.Column
}

func (b *binder) bindLabels() labelColumns {
	return labelColumns{
		b.bind("user"), b.bind("job_name"), b.bind("partition"), b.bind("qos"), b.bind("spread_group"), b.bind("recorded_node"),
	}
}

// label reads the names on a row whose shape is known.
func (r *reader) label(cells []string, e *reading.Entry) error {
	name := func(c *reading.Column) string { return csvcell.Unescape(c.Optional(cells)) }
	nodes, err := r.recordedNodes(name(r.recordedNode), e.Shape)
	r.trace.Label(e, reading.Labels{
		User: name(r.user), JobName: name(r.jobName), Partition: name(r.partition), QOS: name(r.qos),
		SpreadGroup: name(r.spreadGroup), RecordedNode: nodes,
	})
	return err
}

// recordedNodes reads a list of nodes, however it is separated, bracketed or quoted.
func (r *reader) recordedNodes(cell string, shape *reading.Shape) (string, error) {
	if cell == "" {
		return "", nil
	}
	if strings.HasPrefix(cell, "[") || strings.HasPrefix(cell, "{") { // a list, as JSON, Python or PostgreSQL prints it
		cell = strings.Trim(cell, "[]{}")
	}
	nodes := strings.FieldsFunc(cell, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`,;|+"'`, c) })
	copies := shape.Copies()
	if leftToType := shape.Unresolved(0).Count; len(nodes) > 1 && len(nodes) != copies && !leftToType {
		return "", fault.Usage(fmt.Sprintf("recorded_node %s names %d nodes, but the count is %d", spelling.Quote(cell), len(nodes), copies),
			"name one node for each copy, or one for all")
	}
	if len(nodes) == 1 && r.set.Present() { // the lists of a request's sets are joined, so each must be whole
		return strings.TrimSpace(strings.Repeat(nodes[0]+" ", copies)), nil
	}
	return strings.Join(nodes, " "), nil
}
