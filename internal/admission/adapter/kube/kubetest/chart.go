package kubetest

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// ChartNamespace is where ApplyChart puts usher's own objects. They are all named "usher".
const ChartNamespace = "usher-system"

// ChartRights are the kinds of object that give usher its account and its rights.
var ChartRights = []string{"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"}

// ApplyChart renders the Helm chart with values such as "shadow=false,pin=true", and applies its objects of the given
// kinds. With ChartRights, KubeconfigFor(t, ChartNamespace, "usher") then has just what an installed usher may do.
func (c *Cluster) ApplyChart(t testing.TB, values string, kinds ...string) {
	t.Helper()
	c.AddNamespace(t, ChartNamespace, nil)
	rendered, err := c.Command(t.Context(), "helm", "template", "usher", filepath.Join(Root(), "deploy", "chart"),
		"--no-hooks", "--namespace", ChartNamespace, "--set", values).CombinedOutput()
	if err != nil {
		t.Fatalf("rendering the chart: %v\n%s", err, rendered)
	}
	var wanted bytes.Buffer
	for object := range strings.SplitSeq(string(rendered), "\n---\n") {
		if slices.ContainsFunc(kinds, func(kind string) bool { return strings.Contains(object, "\nkind: "+kind+"\n") }) {
			fmt.Fprintf(&wanted, "---\n%s\n", object)
		}
	}
	apply := c.Command(t.Context(), "kubectl", "apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-")
	apply.Stdin = &wanted
	if said, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("applying the chart: %v\n%s", err, said)
	}
}
