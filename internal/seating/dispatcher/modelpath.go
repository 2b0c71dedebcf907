package dispatcher

// ModelPath returns the file in which the helper keeps what it has learned.
func ModelPath() (string, error) {
	p, err := findPaths()
	return p.model, err
}
