// Package kubetest runs a real Kubernetes control plane on loopback, for tests and benchmarks.
// There is no kubelet: nodes are plain objects, and a pod's phase is whatever the caller sets.
package kubetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/usher/usher/internal/testrun/freeport"
)

// Options says what runs beside etcd and kube-apiserver.
type Options struct {
	NoScheduler   bool
	MostAllocated bool     // kube-scheduler packs, by CPU, memory and disk, where by default it spreads
	SchedulerQPS  int      // its calls a second to the API server; 0 for more than it can make
	Controllers   []string // of kube-controller-manager, such as WorkloadControllers; it does not run if there are none
	Env           []string // further variables for every program, such as GOGC=400
}

// WorkloadControllers make, replace and clean up the pods of the built-in workloads, and see to their quotas and claims.
var WorkloadControllers = []string{
	"deployment-controller", "replicaset-controller", "statefulset-controller", "job-controller",
	"garbage-collector-controller", "resourcequota-controller", "resourceclaim-controller",
	"persistentvolume-binder-controller",
}

// Cluster is a running control plane, with RBAC on.
type Cluster struct {
	options   Options
	programs  string
	dir       string
	config    *rest.Config
	client    *kubernetes.Clientset
	processes []*process
}

// Launch starts a control plane, which runs until Stop or the end of this program.
// It returns ErrUnavailable where the programs are not installed.
func Launch(ctx context.Context, options Options) (*Cluster, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kubetest")
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, programs: programs, dir: dir}
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if err := c.startAPIServer(); err != nil {
		return err
	}
	if err := c.awaitReady(ctx); err != nil {
		return err
	}
	if len(c.options.Controllers) > 0 {
		err := c.run("kube-controller-manager", "--kubeconfig="+c.Kubeconfig(), "--secure-port=0", "--leader-elect=false",
			"--kube-api-qps=1000", "--kube-api-burst=1000", "--pvclaimbinder-sync-period=1s",
			"--controllers="+strings.Join(c.options.Controllers, ","))
		if err != nil {
			return err
		}
	}
	if c.options.NoScheduler {
		return nil
	}
	return c.StartScheduler(c.options.MostAllocated)
}

func (c *Cluster) startAPIServer() error {
	ports, err := freeport.Find(3)
	if err != nil {
		return err
	}
	etcd, peer := fmt.Sprintf("http://127.0.0.1:%d", ports[0]), fmt.Sprintf("http://127.0.0.1:%d", ports[1])
	if err := c.makeCredentials(ports[2]); err != nil {
		return err
	}
	err = c.run("etcd", "--data-dir=etcd-data", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return err
	}
	return c.run("kube-apiserver", "--etcd-servers="+etcd, fmt.Sprintf("--secure-port=%d", ports[2]),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		// With Services on loopback too, a webhook that listens on its Service's address needs no kube-proxy.
		"--service-cluster-ip-range=127.96.0.0/16",
		"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--cert-dir=.",
		"--authorization-mode=RBAC", "--token-auth-file=tokens.csv", "--service-account-issuer=kubetest",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection")
}

func (c *Cluster) makeCredentials(port int) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	accountsKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.config = &rest.Config{
		Host: fmt.Sprintf("https://127.0.0.1:%d", port), BearerToken: rand.Text(), QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
	}
	binary := c.Config()
	binary.ContentType = "application/vnd.kubernetes.protobuf"
	c.client, err = kubernetes.NewForConfig(binary)
	return errors.Join(err, c.write("server.crt", certificate), c.write("server.key", key), c.write("accounts.key", accountsKey),
		c.write("tokens.csv", []byte(c.config.BearerToken+",admin,admin,system:masters\n")),
		c.writeKubeconfig(c.Kubeconfig(), "default", c.config.BearerToken))
}

func (c *Cluster) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
	defer cancel()
	for {
		err := c.client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
		if err == nil {
			// The server makes this namespace a moment after it calls itself ready.
			err = c.client.RESTClient().Get().AbsPath("/api/v1/namespaces/default").Do(ctx).Error()
		}
		if err == nil {
			return nil
		}
		if err := c.Err(); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return fmt.Errorf("kube-apiserver did not become ready: %w", err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

const schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {kubeconfig: %q, qps: %d, burst: %d}
`

// Balanced allocation would pull against packing, so it is off.
const mostAllocatedProfile = `profiles:
- plugins:
    score:
      disabled: [{name: NodeResourcesBalancedAllocation}]
  pluginConfig:
  - name: NodeResourcesFit
    args:
      scoringStrategy:
        type: MostAllocated
        resources: [{name: cpu, weight: 1}, {name: memory, weight: 1}, {name: ephemeral-storage, weight: 1}]
`

// StartScheduler starts kube-scheduler in a cluster that was launched without it.
func (c *Cluster) StartScheduler(mostAllocated bool) error {
	qps := cmp.Or(c.options.SchedulerQPS, 5000)
	config := fmt.Sprintf(schedulerConfig, c.Kubeconfig(), qps, 2*qps)
	if mostAllocated {
		config += mostAllocatedProfile
	}
	if err := c.write("scheduler.yaml", []byte(config)); err != nil {
		return err
	}
	return c.run("kube-scheduler", "--config=scheduler.yaml", "--secure-port=0")
}

// Config returns an administrator's configuration, with no limit on its rate. The caller may change it.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Client returns an administrator's client.
func (c *Cluster) Client() *kubernetes.Clientset { return c.client }

// Kubeconfig returns the path of an administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.dir, "admin.kubeconfig") }

// Stop kills the control plane and removes its files.
func (c *Cluster) Stop() {
	for _, p := range c.processes {
		p.kill()
	}
	_ = os.RemoveAll(c.dir)
}

func (c *Cluster) write(name string, content []byte) error {
	return os.WriteFile(filepath.Join(c.dir, name), content, 0o600)
}
