package reading

import (
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Labels are the names on a row that may differ on every row. They are kept apart from its Shape, which rows share.
type Labels struct {
	User, JobName, Partition, QOS, SpreadGroup string
	RecordedNode                               string // one name for each copy, with spaces between
}

// labels are Labels that no longer point into the file's line.
type labels struct {
	user, jobName, partition, qos, spreadGroup *cluster.Name
	recordedNode                               string
}

// labelCache lets rows share their labels. It forgets when it is full, so a file in which every row has its own
// names costs their text and no table. Equal names therefore need not be one pointer: compare their Text.
type labelCache struct {
	byLabels map[Labels]*labels
	byText   map[string]*cluster.Name
}

// Label gives e its labels.
func (c *labelCache) Label(e *Entry, l Labels) {
	if l == (Labels{}) {
		return
	}
	if e.labels = c.byLabels[l]; e.labels != nil {
		return
	}
	if c.byLabels == nil || len(c.byLabels) == maxRemembered {
		c.byLabels, c.byText = map[Labels]*labels{}, map[string]*cluster.Name{}
	}
	made := &labels{
		c.name(l.User), c.name(l.JobName), c.name(l.Partition), c.name(l.QOS), c.name(l.SpreadGroup), strings.Clone(l.RecordedNode),
	}
	key := Labels{text(made.user), text(made.jobName), text(made.partition), text(made.qos), text(made.spreadGroup), made.recordedNode}
	c.byLabels[key], e.labels = made, made
}

// name mends a name rather than refuse its row: schedulers record whatever bytes their users typed.
func (c *labelCache) name(raw string) *cluster.Name {
	if raw == "" {
		return nil
	}
	mended := strings.ToValidUTF8(raw[:min(len(raw), MaxTextBytes)], "?")
	name := c.byText[mended]
	if name == nil {
		name = &cluster.Name{Text: strings.Clone(mended)}
		c.byText[name.Text] = name
	}
	return name
}

func text(name *cluster.Name) string {
	if name == nil {
		return ""
	}
	return name.Text
}

// applyTo puts the labels on a row that has its request.
func (l *labels) applyTo(row *workload.Row) {
	if l == nil {
		return
	}
	r := &row.Request
	r.User, r.JobName, r.Partition, r.QOS, row.RecordedNode = l.user, l.jobName, l.partition, l.qos, l.recordedNode
	if l.spreadGroup != nil {
		r.SpreadGroup = l.spreadGroup
	}
	if r.SpreadGroup != nil && r.Spread == "" {
		r.Spread = cluster.ByNode
	}
}

// with returns the labels of a request after one more of its sets. The first row names it, and each adds its nodes.
func (l *labels) with(next *labels) *labels {
	if l == nil {
		return next
	}
	if next == nil || next.recordedNode == "" {
		return l
	}
	joined := *l
	joined.recordedNode = strings.TrimSpace(l.recordedNode + " " + next.recordedNode)
	return &joined
}
