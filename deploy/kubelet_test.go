package deploy_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/testrun/freeport"
)

// An installation is the chart in a real control plane. It stands in for the kubelet: it runs the chart's containers as
// local processes, with the arguments, environment, files and service account that their pod templates give them.
type installation struct {
	*kubetest.Cluster
	t       *testing.T
	program string
	root    string // stands for the container's /
	ports   string // as values of the chart

	// afterRelease, if set, is called whenever the release job has run.
	afterRelease func()
	uninstalled  bool // and so a replica that still runs has lost its rights
}

func newInstallation(t *testing.T) *installation {
	t.Helper()
	in := &installation{Cluster: cluster(t), t: t, root: t.TempDir()}
	in.program = filepath.Join(in.root, "usher-kube")
	if out, err := exec.Command("go", "build", "-ldflags=-s", "-o", in.program, "../cmd/usher-kube").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	ports, err := freeport.Find(2)
	must(t, err)
	in.ports = fmt.Sprintf("--set=ports.http=%d,ports.webhook=%d", ports[0], ports[1])
	return in
}

// helm runs a command to its end, and the release job if that command starts it.
func (in *installation) helm(args ...string) {
	in.t.Helper()
	done := make(chan error, 1)
	var out []byte
	go func() {
		var err error
		out, err = in.Command(in.t.Context(), "helm", append(args, "--namespace", home)...).CombinedOutput()
		done <- err
	}()
	for {
		select {
		case err := <-done:
			if err != nil {
				in.t.Fatalf("helm %q: %v\n%s", args, err, out)
			}
			return
		case <-time.After(100 * time.Millisecond):
		}
		job, err := in.Client().BatchV1().Jobs(home).Get(in.t.Context(), "usher-release", metav1.GetOptions{})
		if err == nil && job.Status.Succeeded == 0 {
			in.runJob(job)
		}
	}
}

func (in *installation) runJob(job *batchv1.Job) {
	in.t.Helper()
	if out, err := in.container(job.Spec.Template.Spec, "").CombinedOutput(); err != nil {
		in.t.Fatalf("the release job: %v\n%s", err, out)
	}
	if in.afterRelease != nil {
		in.afterRelease()
	}
	now := metav1.Now()
	job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	_, err := in.Client().BatchV1().Jobs(home).UpdateStatus(in.t.Context(), job, metav1.UpdateOptions{})
	must(in.t, err)
}

// container prepares a pod's process, which listens on ip alone.
func (in *installation) container(pod corev1.PodSpec, ip string) *exec.Cmd {
	in.t.Helper()
	container, core := pod.Containers[0], in.Client().CoreV1()
	local := strings.NewReplacer("=/", "="+in.root+"/", "=:", "="+ip+":", "$(POD_IP)", ip)
	cmd := in.Command(context.Background(), in.program)
	for _, arg := range container.Args {
		cmd.Args = append(cmd.Args, local.Replace(arg))
	}
	cmd.Env = []string{"KUBECONFIG=" + in.KubeconfigFor(in.t, home, pod.ServiceAccountName)}
	for _, source := range container.EnvFrom {
		for name, value := range in.secret(source.SecretRef.Name) {
			cmd.Env = append(cmd.Env, name+"="+string(value))
		}
	}
	for _, variable := range container.Env {
		if from := variable.ValueFrom.SecretKeyRef; from != nil {
			cmd.Env = append(cmd.Env, variable.Name+"="+string(in.secret(from.Name)[from.Key]))
		}
	}
	for _, mount := range container.VolumeMounts {
		folder := filepath.Join(in.root, mount.MountPath)
		must(in.t, os.MkdirAll(folder, 0o700))
		for _, volume := range pod.Volumes {
			if volume.Name != mount.Name || volume.ConfigMap == nil {
				continue
			}
			files, err := core.ConfigMaps(home).Get(in.t.Context(), volume.ConfigMap.Name, metav1.GetOptions{})
			must(in.t, err)
			for name, text := range files.Data {
				must(in.t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
			}
		}
	}
	return cmd
}

func (in *installation) secret(name string) map[string][]byte {
	in.t.Helper()
	secret, err := in.Client().CoreV1().Secrets(home).Get(in.t.Context(), name, metav1.GetOptions{})
	must(in.t, err)
	return secret.Data
}

// startReplica runs the Deployment's container at ip, or else at its Service's address, and waits for its probes to pass.
// stop checks that it ends well, and that the API server refused it nothing.
func (in *installation) startReplica(ip string) (stop func()) {
	t := in.t
	t.Helper()
	deployment, err := in.Client().AppsV1().Deployments(home).Get(t.Context(), "usher", metav1.GetOptions{})
	must(t, err)
	service, err := in.Client().CoreV1().Services(home).Get(t.Context(), "usher", metav1.GetOptions{})
	must(t, err)
	ip = cmp.Or(ip, service.Spec.ClusterIP)

	var log strings.Builder
	cmd := in.container(deployment.Spec.Template.Spec, ip)
	cmd.Stderr = &log
	must(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		err := cmd.Wait()
		if !in.uninstalled && (err != nil || strings.Contains(log.String(), "forbidden")) || t.Failed() {
			t.Errorf("%q ended with %v, and logged:\n%s", cmd.Args, err, &log)
		}
	})
	t.Cleanup(stop)

	container := deployment.Spec.Template.Spec.Containers[0]
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		url := fmt.Sprintf("http://%s:%d%s", ip, container.Ports[0].ContainerPort, probe.HTTPGet.Path)
		kubetest.Eventually(t, url+" answers 200", func() bool {
			reply, err := http.Get(url)
			return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
		})
	}
	return stop
}
