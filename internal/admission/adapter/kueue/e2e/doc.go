// Package e2e tries `usher kube --kueue` with the real Kueue manager and the Job controller, under the chart's RBAC.
// scripts/kueue-test runs it. It has only tests.
package e2e
