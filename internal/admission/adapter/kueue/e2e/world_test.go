package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kueue/kueuetest"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/cli/kubecli"
	"github.com/usher/usher/internal/testrun/freeport"
)

var (
	plane   = kubetest.Shared{Options: kubetest.Options{NoScheduler: true, Controllers: []string{"job-controller"}}}
	manager *kueuetest.Manager
	isAlpha *bool // nil unless the manager runs
)

func TestMain(m *testing.M) {
	code := m.Run()
	if manager != nil {
		manager.Stop()
	}
	plane.Stop()
	os.Exit(code)
}

// A world is a cluster with Kueue, as one test sees it.
type world struct {
	*kueuetest.Manager
	t       *testing.T
	dir     string // of usher's ledger
	address string // of usher's API
	log     lockedText
}

type lockedText struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

// newWorld has Kueue's alpha features on or off.
func newWorld(t *testing.T, alpha bool) *world {
	if os.Getenv("USHER_TEST_KUEUE") == "" {
		t.Skip("it needs the real Kueue; scripts/kueue-test builds that and runs it")
	}
	c, w := plane.Get(t), &world{t: t, dir: t.TempDir()}
	if manager == nil {
		var err error
		manager, err = kueuetest.Install(t.Context(), c)
		if errors.Is(err, kueuetest.ErrUnavailable) {
			t.Skip(err)
		}
		w.must(err)
	}
	if isAlpha == nil || *isAlpha != alpha {
		manager.Stop()
		w.must(manager.Start(t.Context(), kueuetest.Features{Alpha: alpha}))
		isAlpha = &alpha
	}
	w.Manager = manager
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("usher said:\n%s\nKueue said:\n%s", &w.log, manager.Log())
		}
	})
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// run runs `usher kube` with the rights that the chart gives it, and returns its standard output.
func (w *world) run(ctx context.Context, kubeconfig string, args ...string) (string, error) {
	var out strings.Builder
	cmd := kubecli.New()
	cmd.SetArgs(append(args, "--kubeconfig", kubeconfig))
	cmd.SetOut(&out)
	cmd.SetErr(&w.log)
	err := cmd.ExecuteContext(ctx)
	return out.String(), err
}

func (w *world) account() string { return w.KubeconfigFor(w.t, kubetest.ChartNamespace, "usher") }

// startUsher installs the chart, and runs usher at its Service's address until stop or the end of the test.
func (w *world) startUsher(shadow bool, flags ...string) (stop func()) {
	w.t.Helper()
	ports, err := freeport.Find(2)
	w.must(err)
	w.ApplyChart(w.t, fmt.Sprintf("kueue=true,shadow=%t,ports.webhook=%d", shadow, ports[0]),
		append([]string{"Service", "Secret", "MutatingWebhookConfiguration", "AdmissionCheck"}, kubetest.ChartRights...)...)
	service, err := w.Client().CoreV1().Services(kubetest.ChartNamespace).Get(w.t.Context(), "usher", metav1.GetOptions{})
	w.must(err)
	w.address = fmt.Sprint("127.0.0.1:", ports[1])
	args := []string{"--kueue", "--data", w.dir, "--listen", w.address, fmt.Sprintf("--webhook=%s:%d", service.Spec.ClusterIP, ports[0])}
	if shadow {
		args[len(args)-1] = "--shadow"
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended, account := make(chan error, 1), w.account()
	go func() {
		_, err := w.run(ctx, account, append(args, flags...)...)
		ended <- err
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil || strings.Contains(w.log.String(), "forbidden") {
			w.t.Errorf("usher ended with %v, or was refused something", err)
		}
	})
	w.t.Cleanup(stop)
	w.eventually("usher is ready", func() bool { return len(ended) > 0 || w.get("/v1/nodes", new(view.NodePage)) })
	if len(ended) > 0 {
		w.t.FailNow()
	}
	if !shadow && *isAlpha {
		w.eventually("the webhook gates Jobs", func() bool {
			job, err := w.Client().BatchV1().Jobs("default").
				Create(ctx, kueuetest.Job("default", "probe", 1), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err == nil && job.Annotations[kueuetest.Gate] != ""
		})
	}
	return stop
}

func (w *world) get(path string, into any) bool {
	reply, err := http.Get("http://" + w.address + path)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK && json.NewDecoder(reply.Body).Decode(into) == nil
}

// requests returns those that usher's ledger has of a namespace, as "NAME:STATUS" in order of arrival.
func (w *world) requests(namespace string) string {
	var page view.RequestPage
	w.get("/v1/requests?limit=1000", &page)
	var all []string
	for _, r := range page.Requests {
		if r.Customer == namespace {
			all = append([]string{fmt.Sprint(r.JobName, ":", r.Status)}, all...)
		}
	}
	return strings.Join(all, " ")
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	kubetest.Eventually(w.t, what, holds)
}

// A team has a queue of its own.
type team struct {
	*world
	name string
}

func (w *world) addTeam(q kueuetest.Queue) team {
	w.t.Helper()
	w.must(w.Add(w.t.Context(), q))
	w.eventually("the queue is active", func() bool {
		stored, err := w.Resource("clusterqueues").Get(w.t.Context(), q.Name, metav1.GetOptions{})
		w.must(err)
		status, _ := kueuetest.Condition(stored, "Active")
		return status == "True"
	})
	return team{w, q.Name}
}

// addRivals returns a team under usher, and one with the same queue under Kueue alone.
func (w *world) addRivals(q kueuetest.Queue) (with, alone team) {
	w.t.Helper()
	with = w.addTeam(q)
	q.Name, q.WithoutUsher = q.Name+"-alone", true
	return with, w.addTeam(q)
}

func (w *world) addClass(name string, value int) {
	w.must(w.Apply(w.t.Context(), fmt.Sprintf("{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: %s}, value: %d}", name, value)))
	w.t.Cleanup(func() {
		w.must(w.Resource("workloadpriorityclasses").Delete(context.Background(), name, metav1.DeleteOptions{}))
	})
}

// submit returns once the Job has its Workload. The class may be "".
func (m team) submit(name string, gpus int, lifetime, class string) {
	m.t.Helper()
	job := kueuetest.Job(m.name, name, gpus)
	job.Annotations["usher/lifetime"] = lifetime
	if class != "" {
		job.Labels["kueue.x-k8s.io/priority-class"] = class
	}
	_, err := m.Client().BatchV1().Jobs(m.name).Create(m.t.Context(), job, metav1.CreateOptions{})
	m.must(err)
	m.eventually(name+" has a Workload", func() bool { return m.workload(name) != nil })
}

// nextSecond waits until a Workload made now is later than those before it, since Kueue tells time in seconds.
func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func (m team) workload(job string) *unstructured.Unstructured {
	m.t.Helper()
	list, err := m.Resource("workloads").Namespace(m.name).List(m.t.Context(), metav1.ListOptions{})
	m.must(err)
	for i := range list.Items {
		if list.Items[i].GetOwnerReferences()[0].Name == job {
			return &list.Items[i]
		}
	}
	return nil
}

func (m team) note(job, key string) string { return m.workload(job).GetAnnotations()[key] }

// awaitRunning waits until just those Jobs run, given in alphabetical order.
func (m team) awaitRunning(want string) {
	m.t.Helper()
	got := ""
	defer func() {
		if got != want {
			m.t.Logf("%s runs %q", m.name, got)
		}
	}()
	m.eventually(fmt.Sprintf("%s runs %q", m.name, want), func() bool {
		jobs, err := m.Client().BatchV1().Jobs(m.name).List(m.t.Context(), metav1.ListOptions{})
		m.must(err)
		var names []string
		for _, job := range jobs.Items {
			if runs(&job) {
				names = append(names, job.Name)
			}
		}
		got = strings.Join(names, " ")
		return got == want
	})
}

func runs(job *batchv1.Job) bool { return !*job.Spec.Suspend && job.Status.Active > 0 }

// finish does the kubelet's part, and leaves the rest to the Job controller and Kueue.
func (m team) finish(job string) {
	m.t.Helper()
	pods := m.Client().CoreV1().Pods(m.name)
	list, err := pods.List(m.t.Context(), metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + job})
	m.must(err)
	for _, pod := range list.Items {
		pod.Status.Phase = corev1.PodSucceeded
		_, err := pods.UpdateStatus(m.t.Context(), &pod, metav1.UpdateOptions{})
		m.must(err)
	}
}

func (m team) wasEvicted(job string) bool {
	status, _ := kueuetest.Condition(m.workload(job), "Evicted")
	return status != ""
}
