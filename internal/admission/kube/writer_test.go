package kube

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/admission/config"
	"github.com/usher/usher/internal/admission/kube/kubetest"
)

func TestAnnotationsAloneDoNotMarkAPodForDeletion(t *testing.T) {
	reader, full := newPodReader(&config.Kube{}), kubetest.Pod("a", "p", "cpu=1")
	full.UID, full.OwnerReferences = "uid", []metav1.OwnerReference{{Kind: "Job", Controller: new(true)}}
	patch := (&write{pod: reader.read(full), pinTo: "n"}).patch()
	full.Annotations = patch.Metadata.Annotations
	if to := reader.read(full).pinnedTo; to != "" {
		t.Errorf("with no affinity it passes for pinned to %q", to)
	}
	full.Spec.Affinity = patch.Spec.Affinity
	if to := reader.read(full).pinnedTo; to != "n" {
		t.Errorf("after the whole patch it is pinned to %q", to)
	}
}
