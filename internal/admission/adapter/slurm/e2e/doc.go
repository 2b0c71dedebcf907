// Package e2e tests the built usher slurm against a real slurmctld, slurmd and slurmdbd.
package e2e
