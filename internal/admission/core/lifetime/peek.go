package lifetime

import "github.com/usher/usher/internal/admission/core/cluster"

// Peek is Predict for an onlooker. It keeps no record of r, so it cannot change what p remembers or later predicts.
func (p *Predictor) Peek(now cluster.Millis, r *cluster.Request) Distribution {
	if p == nil {
		return p.Predict(now, r)
	}
	p.passTime(now)
	traits := TraitsOf(r)
	l := p.hazards.likes.find(traits)
	if l == nil {
		l = &like{declared: traits.declared}
		for i, wider := range traits.byRow() {
			l.rows[i] = p.hazards.rows.find(wider)
			if l.rows[i] == nil {
				l.rows[i] = new(row)
			}
		}
	}
	if p.hazards.shared == nil {
		p.hazards.shared = newShared()
	}
	f := Forecast{like: l, version: l.rows[byCustomer].version + 1}
	p.Update(now, r, &f)
	return f.Distribution
}
