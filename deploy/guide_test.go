package deploy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
)

var (
	// Building the image needs Docker, and forwarding a port needs a kubelet.
	guideCommand = regexp.MustCompile(`(?m)^(helm|kubectl (label|.* get)|usher kube) .*`)
	guideFile    = regexp.MustCompile("(?s)# prices.yaml\n(.*?)```")
	shellWord    = regexp.MustCompile(`(?:'[^']*'|\S)+`)
)

func TestTheCommandsOfTheKubernetesGuide(t *testing.T) {
	in := newInstallation(t)
	in.AddNamespace(t, "batch", nil)
	in.AddNamespace(t, "research", nil)
	guide, err := os.ReadFile("../docs/guides/kubernetes.md")
	must(t, err)
	prices := filepath.Join(t.TempDir(), "prices.yaml")
	must(t, os.WriteFile(prices, guideFile.FindSubmatch(guide)[1], 0o600))
	local := strings.NewReplacer("deploy/chart", "./chart "+in.ports, "prices.yaml", prices, "$REPOSITORY", "usher")

	var printed strings.Builder
	stop := func() { t.Error("the guide never switches usher on") }
	for _, command := range guideCommand.FindAllString(string(guide), -1) {
		if strings.Contains(command, "uninstall") {
			stop()
		}
		printed.WriteString(in.typeIn(local.Replace(command)))
		if strings.Contains(command, "shadow=false") {
			stop = in.startReplica("")
			kubetest.Eventually(t, "new pods in batch are gated", func() bool { return in.wouldGate("batch") })
			in.expectUngated("research")
			if token := string(in.secret("usher-tokens")["USHER_READ_TOKEN"]); token == "" || !strings.Contains(printed.String(), token) {
				t.Errorf("the dashboard's token is not in %q", &printed)
			}
		}
	}
	if left := in.typeIn("kubectl get mutatingwebhookconfigurations --output=name"); left != "" {
		t.Errorf("the guide leaves %s", left)
	}
}

// typeIn runs a line of the guide, and returns what kubectl or usher printed.
func (in *installation) typeIn(line string) string {
	in.t.Helper()
	words := shellWord.FindAllString(line, -1)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "'", "")
	}
	switch words[0] {
	case "helm":
		in.helm(words[1:]...)
		return ""
	case "usher":
		words = append([]string{in.program}, words[2:]...)
	}
	out, err := in.Command(in.t.Context(), words[0], words[1:]...).CombinedOutput()
	if err != nil {
		in.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}
