// Package kueuetest runs the real Kueue manager beside a kubetest control plane, on loopback, or else stands in for it.
package kueuetest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/testrun/freeport"
)

// Version is the one that scripts/kueue-test builds.
const Version = "v0.17.0"

// ErrUnavailable says that the manager has not been built.
var ErrUnavailable = errors.New("no Kueue in .tools; scripts/kueue-test builds it")

const (
	home, service, secret = "kueue-system", "kueue-webhook-service", "kueue-webhook-server-cert" //nolint:gosec // the name of a Secret

	surroundings = `
apiVersion: v1
kind: Namespace
metadata: {name: ` + home + `}
---
apiVersion: v1
kind: Secret
metadata: {name: ` + secret + `, namespace: ` + home + `}
---
apiVersion: v1
kind: Service
metadata: {name: ` + service + `, namespace: ` + home + `}
spec: {type: ExternalName, externalName: 127.0.0.1}
`
	conversion = `
spec:
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {namespace: ` + home + `, name: ` + service + `, path: /convert, port: %d}}
`
	// By default the manager listens on every interface, and its limit of 20 calls a second would handicap it.
	configuration = `
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
health: {healthProbeBindAddress: "127.0.0.1:%d"}
metrics: {bindAddress: "0"}
webhook: {host: 127.0.0.1, port: %d, certDir: %q}
leaderElection: {leaderElect: false}
clientConnection: {qps: 500, burst: 1000}
integrations: {frameworks: [batch/job]}
featureGates: {VisibilityOnDemand: false, AdmissionGatedBy: %[4]t, PriorityBoost: %[4]t, SchedulingEquivalenceHashing: %t}
`
)

// converted matches the definitions that the manager wants a conversion webhook for, or it never becomes ready.
var converted = regexp.MustCompile(`_(localqueues|clusterqueues|workloads|cohorts|multikueueclusters)\.yaml$`)

// Manager is Kueue's, installed in a cluster.
type Manager struct {
	*Cluster
	program, dir            string
	healthPort, webhookPort int
	process                 *exec.Cmd
}

// Install gives a cluster Kueue's API and webhooks. Nothing that they cover can be created until Start.
func Install(ctx context.Context, c *kubetest.Cluster) (*Manager, error) {
	tools := filepath.Join(kubetest.Root(), ".tools")
	m := &Manager{Cluster: newCluster(c), program: filepath.Join(tools, "bin", "kueue")}
	webhooks, err := os.ReadFile(filepath.Join(tools, "kueue", Version, "webhook", "manifests.yaml"))
	if _, missing := exec.LookPath(m.program); err != nil || missing != nil {
		return nil, ErrUnavailable
	}
	ports, err := freeport.Find(2)
	if err != nil {
		return nil, err
	}
	m.healthPort, m.webhookPort = ports[0], ports[1]
	definitions, err := filepath.Glob(filepath.Join(tools, "kueue", Version, "crd", "bases", "*.yaml"))
	if err != nil {
		return nil, err
	}
	manifests := []string{surroundings}
	for _, path := range definitions {
		definition, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		text := string(definition)
		if converted.MatchString(path) {
			text = strings.Replace(text, "\nspec:\n", fmt.Sprintf(conversion, m.webhookPort), 1)
		}
		manifests = append(manifests, text)
	}
	// The manager has no webhook for pods unless it manages them, and the API server would then refuse them all.
	local := regexp.MustCompile(`(?m)^    - (pods|deployments|statefulsets)$`).ReplaceAllString(string(webhooks), "    - unused")
	local = strings.NewReplacer(
		"name: webhook-service", fmt.Sprintf("name: %s\n      port: %d", service, m.webhookPort), "namespace: system", "namespace: "+home,
		"name: mutating-webhook", "name: kueue-mutating-webhook", "name: validating-webhook", "name: kueue-validating-webhook",
	).Replace(local)
	return m, m.Apply(ctx, strings.Join(append(manifests, local), "\n---\n"))
}

// Lighten spares the API server work that decides nothing, so that a small machine can run many jobs. It no longer
// keeps copies in Kueue's older version, or checks what Kueue itself writes in a Workload. It comes before Start.
func (m *Manager) Lighten(ctx context.Context) error {
	const (
		oneVersion = `{"op": "test", "path": "/spec/versions/0/name", "value": "v1beta1"}, {"op": "remove", "path": "/spec/versions/0"}`
		unchecked  = `, {"op": "replace", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec",
				"value": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "x-kubernetes-map-type": "atomic",
					"properties": {"active": {"type": "boolean", "default": true}}}},
			{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/x-kubernetes-validations"}`
		// Creations are still checked, since that tells usher which features are on.
		onlyCreations = `{"webhooks": [{"name": "vworkload.kb.io", "rules": [
			{"apiGroups": ["kueue.x-k8s.io"], "apiVersions": ["v1beta2"], "operations": ["CREATE"], "resources": ["workloads"]}]}]}`
	)
	definitions := m.api.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	for name, steps := range map[string]string{"workloads": oneVersion + unchecked, "clusterqueues": oneVersion, "localqueues": oneVersion} {
		_, err := definitions.Patch(ctx, name+".kueue.x-k8s.io", types.JSONPatchType, []byte("["+steps+"]"), metav1.PatchOptions{})
		if err != nil {
			return err
		}
	}
	_, err := m.Client().AdmissionregistrationV1().ValidatingWebhookConfigurations().
		Patch(ctx, "kueue-validating-webhook-configuration", types.StrategicMergePatchType, []byte(onlyCreations), metav1.PatchOptions{})
	return err
}

// Features are those of Kueue's that are off by default.
type Features struct {
	// Alpha turns on those that usher uses.
	Alpha bool
	// Hashing has Kueue set aside all workloads of one shape once one of them does not fit. Otherwise it tries ten a second.
	Hashing bool
}

// Start runs the manager until Stop.
func (m *Manager) Start(ctx context.Context, on Features) (err error) {
	if m.dir, err = os.MkdirTemp("", "kueuetest"); err != nil {
		return err
	}
	config := filepath.Join(m.dir, "config.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, configuration, m.healthPort, m.webhookPort, m.dir, on.Alpha, on.Hashing), 0o600); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(m.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := m.Command(context.Background(), m.program, "--config", config, "--zap-log-level=error")
	process.Env, process.Stdout, process.Stderr = append(process.Env, "NAMESPACE="+home), log, log
	if err := process.Start(); err != nil {
		return err
	}
	m.process = process
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		return m.mountCertificate(ctx) && m.isReady(ctx), nil
	})
	if err != nil {
		return fmt.Errorf("the Kueue manager did not become ready: %w\n%s", err, m.Log())
	}
	return nil
}

// mountCertificate does what a kubelet would, once the manager has filled its Secret.
func (m *Manager) mountCertificate(ctx context.Context) bool {
	if _, err := os.Stat(filepath.Join(m.dir, "tls.crt")); err == nil {
		return true
	}
	stored, err := m.Client().CoreV1().Secrets(home).Get(ctx, secret, metav1.GetOptions{})
	return err == nil && len(stored.Data["tls.crt"]) > 0 &&
		os.WriteFile(filepath.Join(m.dir, "tls.key"), stored.Data["tls.key"], 0o600) == nil &&
		os.WriteFile(filepath.Join(m.dir, "tls.crt"), stored.Data["tls.crt"], 0o600) == nil
}

func (m *Manager) isReady(ctx context.Context) bool {
	reply, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/readyz", m.healthPort))
	return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK && m.Apply(ctx, defaultFlavor) == nil
}

// Log returns the end of what the manager has said.
func (m *Manager) Log() string {
	said, _ := os.ReadFile(filepath.Join(m.dir, "log"))
	return string(said[max(0, len(said)-3000):])
}

// Stop kills the manager, if it runs.
func (m *Manager) Stop() {
	if m.process != nil {
		_ = m.process.Process.Kill() // fails only if it has exited
		_ = m.process.Wait()
		m.process = nil
	}
	_ = os.RemoveAll(m.dir)
}
