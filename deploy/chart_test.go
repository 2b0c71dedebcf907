// Package deploy_test tries the Helm chart on a real control plane.
package deploy_test

import (
	"bytes"
	"strings"
	"testing"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
)

const home = "usher-system"

var plane kubetest.Shared

func TestMain(m *testing.M) {
	defer plane.Stop()
	m.Run()
}

// cluster has a namespace for usher that warns of any pod template below the strictest Pod Security Standard.
func cluster(t *testing.T) *kubetest.Cluster {
	t.Helper()
	c := plane.Get(t)
	c.AddNamespace(t, home, map[string]string{"pod-security.kubernetes.io/warn": "restricted"})
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheRenderedChartAppliesWithoutAWarning(t *testing.T) {
	c := cluster(t)
	for _, values := range []string{
		"shadow=true",
		"shadow=false,pin=true,replicas=3,database.secret=db,tokenSecret=mine,patience=90,objective=slowdown,policy=text",
		"volume.enabled=false,image.tag=7,image.pullSecrets={a,b},extraArgs={--seed=2},podAnnotations.a=b",
		"volume.storageClass=fast,priorityClassName=high,nodeSelector.pool=system,tolerations[0].operator=Exists",
	} {
		rendered, err := c.Command(t.Context(), "helm", "template", "usher", "./chart", "--namespace", home, "--set", values).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", values, err, rendered)
		}
		apply := c.Command(t.Context(), "kubectl", "apply", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
		apply.Stdin = bytes.NewReader(rendered)
		if out, err := apply.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("deployment.apps/usher")) {
			t.Errorf("%s: %v\n%s", values, err, out)
		}
	}
}

func TestMistakenValuesAreRefused(t *testing.T) {
	c := cluster(t)
	for values, want := range map[string]string{
		"replicas=2": "set database.secret",
		"shadow=no":  "boolean", // as a string it would count as true
		"shady=off":  "shady",

		// usher would exit on these flags at each start.
		"kueue=true,patience=2h":    "patience is for the pod gate",
		"kueue=true,autoscaler=off": "autoscaler is for the pod gate",
	} {
		out, err := c.Command(t.Context(), "helm", "template", "usher", "./chart", "--set", values).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v\n%s", values, err, out)
		}
	}
}

func TestWhatTheChartRenders(t *testing.T) {
	c := cluster(t)
	for values, want := range map[string]map[string]bool{
		"image: {tag: 20260101}":     {`"usher:20260101"`: true, "type: Recreate": true, "leases": false},
		"database: {secret: ledger}": {"type: RollingUpdate": true, "leases": true},
		"shadow: false":              {"reinvocationPolicy: IfNeeded": true, "leases": true},
	} {
		render := c.Command(t.Context(), "helm", "template", "usher", "./chart", "--values", "-")
		render.Stdin = strings.NewReader(values)
		out, err := render.Output()
		must(t, err)
		for words, has := range want {
			if strings.Contains(string(out), words) != has {
				t.Errorf("with %s, %s should be there: %v", values, words, has)
			}
		}
	}
}

func TestTheLedgerIsNotPutOnANetworkFileSystem(t *testing.T) {
	c := cluster(t)
	classes := c.Client().StorageV1().StorageClasses()
	_, err := classes.Create(t.Context(), &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: "shared", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
		Provisioner: "nfs.csi.k8s.io",
	}, metav1.CreateOptions{})
	must(t, err)
	defer func() { must(t, classes.Delete(t.Context(), "shared", metav1.DeleteOptions{})) }()
	for values, isRefused := range map[string]bool{
		"shadow=true": true, "volume.storageClass=shared": true, "volume.storageClass=block": false, "database.secret=db": false,
	} {
		out, err := c.Command(t.Context(), "helm", "install", "trial", "./chart", "--namespace", home, "--dry-run=server", "--set", values).CombinedOutput()
		if (err != nil) != isRefused || strings.Contains(string(out), "is a network file system") != isRefused {
			t.Errorf("%s: %v\n%s", values, err, out)
		}
	}
}
