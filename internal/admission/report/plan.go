package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/advice/plan"
)

// Planning is a capacity plan, to be put into words.
type Planning struct{ *plan.Result }

// JSON returns what --json prints.
func (p Planning) JSON() PlanningJSON {
	return PlanningJSON{p.Result, append([]string{}, p.Warnings()...)}
}

// PlanningJSON is a plan with its warnings, for scripts that see no standard error.
type PlanningJSON struct {
	*plan.Result
	Warnings []string `json:"warnings"`
}

// formatMoney keeps three digits of a sum the size of like, and at least its cents below 100.
func formatMoney(sum, like float64) string {
	decimals := 2
	if like = math.Abs(like); like >= 100 {
		decimals = 0
	} else if like > 0 {
		decimals = min(max(2-int(math.Floor(math.Log10(like))), 2), 6)
	}
	if math.Abs(sum) < 0.5*math.Pow10(-decimals) {
		sum = 0 // not "-0.00"
	}
	return english.Sprintf("%.*f", decimals, sum)
}

// formatEstimate reads "1.25 (1.20 to 1.30)".
func formatEstimate(e plan.Estimate) string {
	if e.Low == nil {
		return formatMoney(e.Mean, e.Mean)
	}
	like := max(math.Abs(*e.Low), math.Abs(*e.High))
	if width := *e.High - *e.Low; width > 0 {
		like = min(like, 100*width)
	}
	return fmt.Sprintf("%s (%s to %s)", formatMoney(e.Mean, like), formatMoney(*e.Low, like), formatMoney(*e.High, like))
}

func negated(e plan.Estimate) plan.Estimate {
	if e.Low == nil {
		return plan.Estimate{Mean: -e.Mean}
	}
	return plan.Estimate{Mean: -e.Mean, Low: new(-*e.High), High: new(-*e.Low)}
}

// formatMix reads "12 nodes", or "12 nodes (8 small, 4 large)" where there are several shapes.
func formatMix(p *plan.Plan) string {
	const mostNamed = 8
	var parts []string
	for _, pool := range p.Pools {
		if pool.Count > 0 {
			parts = append(parts, formatCount(pool.Count)+" "+formatName(pool.Name))
		}
	}
	if len(p.Pools) == 1 || len(parts) > mostNamed {
		return formatCountOf(p.Nodes, "node")
	}
	return formatCountOf(p.Nodes, "node") + " (" + strings.Join(parts, ", ") + ")"
}

func (p Planning) answer() (headline string, notes []string) {
	if p.Best == nil {
		return p.fewerAnswer(), append(p.worthAnswers(), p.whyNoGoal())
	}
	what, verb, loss := "The most profitable cluster", "earns", "earns %s an hour less"
	if len(p.Best.Promises) > 0 {
		what += " that keeps the promises"
	}
	if p.Goal == plan.LeastCost {
		what, verb, loss = "The cheapest cluster under the terms", "saves", "costs %s an hour more"
	}
	if !p.Best.KeepsPromises {
		what = "No cluster that was tried keeps the promises. The nearest"
	}
	headline = fmt.Sprintf("%s has %s; the present one has %s.", what, formatMix(p.Best), formatCount(p.Present.Nodes))
	versus := func(gain plan.Estimate, other *plan.Plan, name string) string {
		if !other.KeepsPromises {
			name += ", which breaks a promise"
		}
		if gain.Mean < 0 {
			return fmt.Sprintf("It "+loss+" than %s.", formatEstimate(negated(gain)), name)
		}
		return fmt.Sprintf("It %s %s an hour over %s.", verb, formatEstimate(gain), name)
	}
	notes = []string{
		versus(p.Gain.OverPresentAdmitAll, &p.PresentAdmitAll, "the present cluster under admit-all"),
		versus(p.Gain.OverPresent, &p.Present, "the present cluster under usher"),
		versus(p.Gain.OverBestAdmitAll, p.BestAdmitAll, "admit-all's best, of "+formatMix(p.BestAdmitAll)),
	}
	if slices.Equal(p.Best.Pools, p.Present.Pools) { // it gains nothing over itself
		notes = slices.Delete(notes, 1, 2)
	}
	return headline, append(append(notes, p.worthAnswers()...), p.fewerAnswer())
}

func (p Planning) whyNoGoal() string {
	if !p.Priced && len(p.Present.Promises) > 0 {
		return "There are no prices, so revenue means use, in nodes. For the cheapest size that keeps the promises, add --cost-per-hour 1."
	}
	if !p.Priced {
		return "There are no prices, so revenue means use, in nodes. For the best size, give the nodes a cost, and the types a price_per_hour or a max_rejected_share."
	}
	return "The nodes have no cost, so there is no best size. Add --cost-per-hour 1.5, or give each pool " + plan.CostExample + "."
}

func (p Planning) worthAnswers() []string {
	var answers []string
	for _, w := range p.OneMore {
		node := "One more node"
		if len(p.Present.Pools) > 1 {
			node += " of " + formatName(w.Name)
		}
		switch {
		case !p.Priced:
			answers = append(answers, fmt.Sprintf("%s would add %s of a node's use.", node, formatEstimate(w.Worth)))
		case w.Cost == nil:
			answers = append(answers, fmt.Sprintf("%s is worth %s an hour.", node, formatEstimate(w.Worth)))
		default:
			answers = append(answers, fmt.Sprintf("%s is worth %s an hour and costs %s: %s.", node, formatEstimate(w.Worth), formatMoney(*w.Cost, *w.Cost), verdictOn(w)))
		}
	}
	return answers
}

func verdictOn(w plan.Worth) string {
	switch {
	case w.Worth.Low == nil:
		return "too little history to be sure"
	case *w.Worth.Low > *w.Cost:
		return "it pays"
	case *w.Worth.High < *w.Cost:
		return "it does not pay"
	default:
		return "too close to call"
	}
}

func (p Planning) fewerAnswer() string {
	earn, present := "earn what admit-all earns", formatCount(p.Present.Nodes)
	if !p.Priced {
		earn = "run as much as admit-all runs"
	}
	if len(p.Present.Promises) > 0 {
		earn = "keep the promises and " + earn
	}
	if p.Fewer == nil {
		return fmt.Sprintf("No size that was tried, in the present proportions, lets usher %s on %s.", earn, present)
	}
	saved := p.Fewer.Saved
	difference := "no fewer"
	if saved.Mean > 0 {
		difference = formatCount(int(saved.Mean)) + " fewer"
	} else if saved.Mean < 0 {
		difference = formatCount(int(-saved.Mean)) + " more"
	}
	needs := formatCountOf(p.Fewer.Nodes, "node")
	if saved.Low != nil && *saved.Low != *saved.High {
		needs += fmt.Sprintf(" (%s to %s)", formatCount(p.Present.Nodes-int(*saved.High)), formatCount(p.Present.Nodes-int(*saved.Low)))
	}
	return fmt.Sprintf("usher needs %s to %s on %s: %s.", needs, earn, present, difference)
}

// Warnings returns what limits the plan.
func (p Planning) Warnings() []string {
	const noticeableBacklog = 0.01
	var warnings []string
	warn := func(applies bool, format string, args ...any) {
		if applies {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	if t := p.Trace; t != nil {
		warn(true, "a history of admitted requests hides the demand that was turned away, so more nodes may be worth more than it shows; --load %.4g plans for a fifth more", 1.2*p.Load)
		warn(t.Hours < t.WholeHours, "only the last %s of the trace's %s fit the budget; raise --budget to replay more", formatHours(t.Hours), formatHours(t.WholeHours))
		warn(p.Present.Revenue.Low == nil, "the trace is too short, beside its lifetimes or its swings, for intervals on revenue")
	}
	warn(p.Scale > 1, "each simulated node stands for %.3g, and a smaller pool needs more spare room, so revenue errs low; raise --budget to narrow that", p.Scale)
	for _, r := range p.Present.Promises {
		warn(r.Requests == 0 && len(warnings) < 10, "no request of %s came, so its promise plays no part", partyOf(r.Label))
	}
	warn(!p.Present.KeepsPromises, "the present cluster breaks a promise even under usher, so one more node is worth more than it earns")
	if best := p.Best; best != nil {
		warn(best.Profit != nil && best.Profit.Mean < 0, "even the best plan makes a loss; check that prices and costs are in one currency, and by the hour")
		warn(slices.ContainsFunc([]*plan.Plan{best, p.BestAdmitAll}, func(each *plan.Plan) bool {
			return each.LeftWaitingShare != nil && *each.LeftWaitingShare > noticeableBacklog
		}), "a best plan leaves a backlog, since waiting costs nothing here; to bound waits, give a finite patience and a max_rejected_share")
	}
	return warnings
}
