// Package transcripts holds usher's decisions still. Its tests run fixed histories through every driver, and compare
// what was decided with a recording. The drivers share one scheduler, so comparing them with each other would prove nothing.
//
// After a change that is meant to alter decisions, read the difference and record it:
//
//	go test ./internal/admission/transcripts -update
package transcripts
