package lifetime

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Traits is all that a prediction rests on. Requests with equal Traits get the same one, up to their declared lifetimes,
// which are within a doubling of each other. Names are kept as hashes, so that long ones take no memory.
type Traits struct {
	kind, customer, user, job uint64
	size                      int16
	declared                  int8 // 1 + its doubling, or 0
	row                       int8
}

// TraitsOf returns those of r. Its job name counts without its digits, so that run-17 and run-18 are alike.
func TraitsOf(r *cluster.Request) Traits {
	t := Traits{kind: hashOf(r.Type, true), customer: hashOf(r.Customer, true), user: hashOf(r.User, true), job: hashOf(r.JobName, false)}
	if r.DeclaredLifetime > 0 {
		t.declared = int8(1 + doublingOf(r.DeclaredLifetime))
	}
	for _, amount := range r.Demand {
		_, exponent := math.Frexp(float64(amount) * float64(r.Count))
		t.size = 31*t.size + int16(exponent)
	}
	return t
}

// OfDeclaration leaves the traits by which a declared lifetime is stretched.
func (t Traits) OfDeclaration() Traits {
	return Traits{kind: t.kind, customer: t.customer, declared: t.declared}
}

// byRow returns the traits that each of a request's rows goes by.
func (t Traits) byRow() [rowsEach]Traits {
	t.row = byAll
	return [rowsEach]Traits{
		byType:     {row: byType, kind: t.kind, declared: t.declared},
		byCustomer: {row: byCustomer, customer: t.customer},
		byUser:     {row: byUser, customer: t.customer, user: t.user, declared: t.declared},
		byAll:      t,
	}
}

// hashOf is FNV-1a. hash/maphash would differ from run to run.
func hashOf(name *cluster.Name, withDigits bool) uint64 {
	if name == nil {
		return 0
	}
	hash := uint64(14695981039346656037)
	for _, c := range []byte(name.Text) {
		if withDigits || c < '0' || c > '9' {
			hash = (hash ^ uint64(c)) * 1099511628211
		}
	}
	return hash
}
