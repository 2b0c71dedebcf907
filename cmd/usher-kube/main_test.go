package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOnlyThisProgramLinksKubernetes(t *testing.T) {
	for program, want := range map[string]bool{".": true, "../usher": false} {
		packages, err := exec.Command("go", "list", "-deps", program).Output()
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(string(packages), "k8s.io/"); got != want {
			t.Errorf("%s links Kubernetes: %v", program, got)
		}
	}
}
