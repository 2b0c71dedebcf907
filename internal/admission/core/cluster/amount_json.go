package cluster

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// MarshalJSON writes a in units, as an exact decimal.
func (a Amount) MarshalJSON() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalJSON reads a number of units. It refuses what it would have to round.
func (a *Amount) UnmarshalJSON(text []byte) error {
	const longest = 40
	// A float rules out exponents that would take long to expand.
	rough, err := strconv.ParseFloat(string(text), 64)
	if err == nil && len(text) <= longest && rough >= 0 && rough <= MaxTotal.Float() {
		if digits, _, _ := strings.Cut(strings.ToLower(string(text)), "e"); strings.Trim(digits, "-0.") == "" {
			*a = 0
			return nil
		}
		if rough > 0 {
			if exact, ok := new(big.Rat).SetString(string(text)); ok && exact.Mul(exact, big.NewRat(int64(Unit), 1)).IsInt() {
				*a = Amount(exact.Num().Int64())
				return nil
			}
		}
	}
	return fmt.Errorf("%.*q is not an amount: a number from 0 to %s, in millionths or 1024ths", longest, text, MaxTotal)
}
