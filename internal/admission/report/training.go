package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/page"
)

// TrainingJSON is what usher train --json prints. Revenues are per node-hour,
// and null where there was no time to measure them.
type TrainingJSON struct {
	Method       string             `json:"method"`
	Options      policyfile.Options `json:"options"`
	Out          string             `json:"out"`
	Kind         string             `json:"kind"`
	CutShort     bool               `json:"cut_short"`
	Revenue      *numeric.Interval  `json:"revenue_per_node_hour"`
	AdmitAll     *numeric.Interval  `json:"admit_all_revenue_per_node_hour"`
	OverAdmitAll *numeric.Interval  `json:"over_admit_all"`
	UpperBound   *float64           `json:"upper_bound"`
	// RejectedShare is by type.
	RejectedShare   map[string]float64 `json:"rejected_share"`
	Evicted         *float64           `json:"evicted"`
	AdmitAllEvicted *float64           `json:"admit_all_evicted"`
	terms.Outcome
}

// Training is a policy that has just been written, and its measurement if there was time for one.
type Training struct {
	File       *policyfile.File
	Simulation *Simulation
}

// JSON returns the result for scripts.
func (t Training) JSON() TrainingJSON {
	f := t.File
	out := TrainingJSON{Method: f.Method, Options: f.Options, Out: f.Name, Kind: f.Kind(), CutShort: f.CutShort}
	if m := f.Measured; m != nil {
		out.Revenue, out.AdmitAll, out.OverAdmitAll, out.UpperBound = &m.Revenue, &m.AdmitAll, &m.OverAdmitAll, &m.UpperBound
		out.Evicted, out.AdmitAllEvicted = &m.Evicted, &m.AdmitAllEvicted
		out.Outcome = t.Simulation.chosen().Terms
		out.RejectedShare = t.Simulation.outcomeJSON(t.Simulation.chosen()).RejectedShare
	}
	return out
}

// Text returns the result for the terminal, the answer first.
func (t Training) Text() string {
	var parts []string
	if s := t.Simulation; s != nil {
		parts = append(parts, s.answer(), page.TableText(s.types()))
		parts = append(parts, s.terms().text()...)
	}
	last := verdict(t.File)
	if t.File.Name != "-" {
		last += fmt.Sprintf("Wrote %s; usher explain puts it into words.\n", page.Inert(t.File.Name))
	}
	return strings.Join(append(parts, last), "\n")
}

// verdict says what should keep a user from relying on the policy, if anything.
func verdict(f *policyfile.File) string {
	text := ""
	if f.CutShort {
		text = "Training was cut short, and this is the best policy up to then.\n"
	}
	switch m := f.Measured; {
	case m == nil:
		text += "The policy was not measured; usher simulate --policy FILE does that.\n"
	case f.Terms != nil:
		text += "It was trained and measured under the cluster file's terms, which admit-all ignores. They are not part of the policy: give them wherever it runs.\n"
	case f.Kind() == "admit-all":
		text += "Training found nothing that beats admit-all, so the policy admits whatever fits.\n"
	case m.Evicted < m.AdmitAllEvicted/2: // it may earn a little less for that, as the figures show
	case m.OverAdmitAll.High < 0:
		text += "This policy does not beat admit-all: it earns less. Try another --method or a larger --budget.\n"
	case m.OverAdmitAll.Low <= 0:
		text += "This policy does not beat admit-all by more than chance. Try another --method or a larger --budget.\n"
	}
	return text
}

// trainingFlags spells a training as the flags that repeat it.
func trainingFlags(t *policyfile.Training) string {
	o := &t.Options
	flags := "--method " + t.Method
	if o.Variant != "" {
		flags += " --variant " + o.Variant
	}
	if len(o.Features) > 0 {
		flags += " --features " + strings.Join(o.Features, ",")
	}
	if o.Discount != 0 {
		flags += fmt.Sprintf(" --discount %v", o.Discount)
	}
	if o.Rank != 0 {
		flags += " --rank " + strconv.Itoa(o.Rank)
	}
	if o.Budget != 0 {
		flags += fmt.Sprintf(" --budget %v", o.Budget)
	}
	return fmt.Sprintf("%s --placement %s --seed %d", flags, o.Placement, t.Seed)
}
