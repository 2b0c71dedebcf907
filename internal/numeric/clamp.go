package numeric

// Clamp returns the number from low to high that is nearest to x, and low for NaN.
func Clamp(x, low, high float64) float64 {
	if x > high {
		return high
	}
	if x > low {
		return x
	}
	return low
}

// Within reports whether every value is a number from low to high.
func Within(low, high float64, values ...float64) bool {
	for _, x := range values {
		if Clamp(x, low, high) != x {
			return false
		}
	}
	return true
}
