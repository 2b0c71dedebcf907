package guides

import "testing"

// TestWorkedExamples runs the examples of the pages that explain a method.
func TestWorkedExamples(t *testing.T) {
	for _, page := range []string{"auto", "promises", "eviction", "queues", "forecast"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			newReader(t).follow("docs/how-it-works/" + page + ".md")
		})
	}
}
