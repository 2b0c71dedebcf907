package balance

import "fmt"

// Why says in a sentence why the host won.
func (c Choice) Why() string {
	var won, rival *Candidate
	for i := range c.Candidates {
		if other := &c.Candidates[i]; other.Host == c.Host {
			won = other
		} else if rival == nil || other.ExpectedSec < rival.ExpectedSec {
			rival = other
		}
	}
	switch {
	case won == nil:
		return "no host was available"
	case rival == nil:
		return c.Host + " was the only host available"
	}
	indices := fmt.Sprintf("load index %.2f against %.2f", won.Index, rival.Index)
	switch ratio := won.ExpectedSec / rival.ExpectedSec; {
	case ratio < 0.98 && rival.IsCold && !won.IsCold:
		return fmt.Sprintf("%s has a warm workspace, so it should finish %.0f%% sooner than %s (%s)", c.Host, 100*(1-ratio), rival.Host, indices)
	case ratio < 0.98 && won.Index >= rival.Index:
		return fmt.Sprintf("%s is cheaper to send to than %s (%.2f s against %.2f s), which outweighs its %s", c.Host, rival.Host, won.SendSec, rival.SendSec, indices)
	case ratio < 0.98:
		return fmt.Sprintf("%s should finish it %.0f%% sooner than the next best, %s (%s)", c.Host, 100*(1-ratio), rival.Host, indices)
	case rival.CoresTaken && !won.CoresTaken:
		return fmt.Sprintf("%s has a core to spare, while jobs in flight have all of %s's (%s)", c.Host, rival.Host, indices)
	case ratio < 1.02:
		return fmt.Sprintf("%s and %s are about level (%s), and %s was drawn with probability %.2f", c.Host, rival.Host, indices, c.Host, won.Probability)
	case won.Probability > rival.Probability:
		return fmt.Sprintf("%s looks %.0f%% slower than %s (%s), but the policy prefers it for the room that it leaves other jobs, its fresher report or its record",
			c.Host, 100*(ratio-1), rival.Host, indices)
	default:
		return fmt.Sprintf("%s looks %.0f%% slower than %s (%s), but was drawn with probability %.2f, so that jobs spread out and every host stays measured",
			c.Host, 100*(ratio-1), rival.Host, indices, won.Probability)
	}
}
