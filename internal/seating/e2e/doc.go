// Package e2e holds the tests that run the whole program against real sshd processes.
package e2e
