package order

import (
	"fmt"
	"math"
	"strings"
)

// Describe puts the order into words, in paragraphs.
func (o *Order) Describe() string {
	var text strings.Builder
	lifetimes := "Lifetimes are predicted from how requests like it have lately ended."
	if o.AsDeclared {
		lifetimes = "Lifetimes are taken as declared."
	}
	fmt.Fprintf(&text, "Within the site's tiers and shares, the request with the strongest claim starts next, or has room cleared for it. %s %s\n\n",
		o.Reservation.describe(), lifetimes)
	fmt.Fprintf(&text, "The others fill the gaps. %s A request may use the nodes that are being cleared if it is nearly sure to end in time. "+
		"One as brief as the holder may also do so if the delay to be expected is at most %.2g times the wait that it is spared; "+
		"that allowance shrinks as the holder waits.\n\n", o.Gap.describe(), math.Exp(o.Daring))
	due := "a few times as long as the cluster's work typically runs"
	if o.DueMillis > 0 {
		due = o.DueMillis.InWords()
	}
	fmt.Fprintf(&text, "Nobody starves. A request for %.2g%% of the cluster or more overtakes the brief ones once it has waited %s, "+
		"and a narrower one after %d times that.\n\n", 100*o.WideShare, due, narrowPatience)
	if o.Rollouts == 0 {
		text.WriteString("This order has not yet been tuned on this cluster's history.\n")
	} else {
		fmt.Fprintf(&text, "This order was tuned by %d simulations of this cluster's history.\n", o.Rollouts)
	}
	return text.String()
}

func (e *Exponents) describe() string {
	return fmt.Sprintf("A claim is multiplied by %.2g for half the lifetime, by %.2g for half the size, and by %.2g for twice the wait.",
		math.Exp2(e.Brevity+e.Length), math.Exp2(e.Width), math.Exp2(e.Wait))
}
