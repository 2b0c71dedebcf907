// Package e2e tests the built `usher serve` from outside, while its process, its disk and its database fail.
package e2e
