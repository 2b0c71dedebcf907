package policyfile

// Summary is what usher explain --json prints: the file's own fields, with its rule in words.
type Summary struct {
	Kind string `json:"kind"`
	Training
	TrainedFor storedScenario `json:"trained_for"`
	// LoadFactor is left out for a policy that was learned live, whose file has no rates.
	LoadFactor  float64 `json:"load_factor,omitempty"`
	Description string  `json:"description"`
}

// Summary returns the file for scripts that need not understand its rule.
func (f *File) Summary() Summary {
	load, _ := f.Scenario.LoadFactor()
	return Summary{f.Kind(), f.Training, store(f.Scenario), load, f.Rule.Describe(f.Subject())}
}
