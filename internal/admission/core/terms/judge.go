package terms

import (
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/spelling"
)

// Enforcement is how much of the terms a policy is held to. Its decisions are counted against all of them either way.
type Enforcement uint8

// The degrees of enforcement.
const (
	Enforced     Enforcement = iota
	HeadroomOnly             // for a baseline that must still survive the loss of nodes
	Observed                 // for a baseline
)

// Ruling is who, if anyone, refuses a request that has room.
type Ruling uint8

// The rulings.
const (
	Admit Ruling = iota
	ByPolicy
	ForHeadroom
	ForPromise
)

// Enforce sets how far Judge holds a policy to the terms.
func (k *Keeper) Enforce(e Enforcement) { k.enforcement = e }

// Judge rules on a request that has found seats. In order of precedence, it refuses what would use the headroom,
// refuses what would take the room kept for a party that risks being shut out, and admits what a promise cannot
// afford to lose. The rest is left to p, which sees each penalty as part of the price. Judging changes no count.
func (k *Keeper) Judge(p policy.Policy, s *policy.State, r *cluster.Request, seats []place.Seat) Ruling {
	if k.intoHeadroom(s.Fleet, r) >= 0 {
		return ForHeadroom
	}
	if k.enforcement == Enforced {
		parties := k.partiesOf(r)
		r = k.seen(r, parties)
		if a, _ := k.crowdedOut(s, r, parties, seats); a != nil {
			return ForPromise
		}
		if easeOf(parties, s.Now) < short {
			return Admit
		}
	}
	if p.Admit(s, r, seats) {
		return Admit
	}
	return ByPolicy
}

// WhyNot puts a refusal by Judge into words, in the same state.
func (k *Keeper) WhyNot(p policy.Policy, s *policy.State, r *cluster.Request, seats []place.Seat) string {
	if j := k.intoHeadroom(s.Fleet, r); j >= 0 {
		kept := k.keptFree(s.Fleet, j)
		return fmt.Sprintf("refused to keep headroom for the loss of %s: %s %s must stay free, and this would leave %s",
			nodesInWords(k.HeadroomKept()), kept, s.Fleet.Spec().Resources[j], (kept + k.spare(s.Fleet, r, j)).RoundedDown())
	}
	if k.enforcement != Enforced {
		return p.WhyNot(s, r, seats)
	}
	parties := k.partiesOf(r)
	seen := k.seen(r, parties)
	if a, places := k.crowdedOut(s, seen, parties, seats); a != nil {
		return fmt.Sprintf("refused to keep the promise to %s, which has been short of room: %s of it is rejected so far, and room is kept for %d more",
			Describe(a.Promise), spelling.PercentAgainst(k.standing(a, s.Now).Share, a.MaxRejectedShare), places)
	}
	why := p.WhyNot(s, seen, seats)
	if seen != r {
		why += fmt.Sprintf("; that counts its penalty as %.3g more an hour", seen.RevenuePerHour()-r.RevenuePerHour())
	}
	return why
}

// seen returns r as the policy sees it, which holds until the next call.
func (k *Keeper) seen(r *cluster.Request, parties [2]*party) *cluster.Request {
	markUp := markUp(r, parties)
	if markUp == 0 {
		return r
	}
	k.marked = *r
	k.marked.PricePerHour += markUp
	return &k.marked
}

// Protects reports whether r's type or customer has a promise that is enforced.
func (k *Keeper) Protects(r *cluster.Request) bool {
	parties := k.partiesOf(r)
	return k.enforcement == Enforced && len(parties[0].accounts)+len(parties[1].accounts) > 0
}

// Ended learns from a request that has run so long.
func (k *Keeper) Ended(r *cluster.Request, lifetime cluster.Millis) {
	k.noteLifetime(r, lifetime)
	k.noteTurnover(r)
}
