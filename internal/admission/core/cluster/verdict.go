package cluster

// Verdict is the answer to a request.
type Verdict uint8

// The verdicts. All but Admitted are rejections.
const (
	Admitted Verdict = iota
	Refused          // it fits, but the policy or the terms keep the room
	NoRoom           // it does not fit now
	TooLarge         // it would not fit the empty cluster
	Verdicts         // how many there are
)

func (v Verdict) String() string {
	return [...]string{"admitted", "refused", "no room", "too large"}[v]
}
