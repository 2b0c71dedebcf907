package kube

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/service"
)

// A stage plays the API server for a controller and its service, one step at a time, so that
// it can put things in orders that a real one seldom does.
type stage struct {
	t       *testing.T
	random  *rand.Rand
	dir     string
	reader  *podReader
	pods    map[string]*corev1.Pod
	made    int
	ctl     *controller
	service *service.Service
	stop    func()
}

var stageNodes = []string{"a", "b", "c"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// restart loses the writes that were under way.
func (s *stage) restart() {
	s.stop()
	r := &replica{Options: Options{Config: s.reader.config, Patience: cluster.Forever, BindTimeout: time.Hour, GroupTimeout: time.Hour}, log: slog.New(slog.DiscardHandler)}
	ctl := newController(r)
	for _, name := range stageNodes {
		ctl.inbox.post(update{node: readNode(kubetest.Node(name, "cpu=6"))})
	}
	for _, name := range slices.Sorted(maps.Keys(s.pods)) {
		ctl.inbox.post(update{pod: s.reader.read(s.pods[name])})
	}
	ctl.survey()
	options := must(ctl.serviceOptions())
	options.Store = must(ledger.OpenFolder(s.t.Context(), s.dir))
	options.Logger = slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	s.ctl, s.service = ctl, must(service.New(options))
	ctx, cancel := context.WithCancel(s.t.Context())
	ended := make(chan error)
	go func() { ended <- s.service.Run(ctx) }()
	s.stop = func() {
		cancel()
		must(0, <-ended)
		must(0, options.Store.Close())
		ctl.stopTimers()
		ctl.reporter.queue.ShutDown()
	}
	for !s.service.Leading() {
		time.Sleep(time.Millisecond)
	}
}

func (s *stage) settle() {
	for {
		s.ctl.reviewer.notYet = time.Time{}
		batch, changes, _ := s.ctl.gather()
		if len(batch)+len(changes.Nodes) == 0 {
			return
		}
		s.ctl.settle(batch, must(s.service.Follow(s.t.Context(), changes)))
	}
}

func (s *stage) put(p *corev1.Pod) {
	s.pods[p.Name] = p
	s.ctl.inbox.post(update{pod: s.reader.read(p)})
}

func (s *stage) remove(name string) {
	s.ctl.inbox.post(update{pod: s.reader.read(s.pods[name]), deleted: true})
	delete(s.pods, name)
}

func (s *stage) create() {
	s.made++
	p := kubetest.GatedPod("a", fmt.Sprintf("p%03d", s.made), fmt.Sprint("cpu=", 1+2*s.random.IntN(2)))
	p.UID, p.CreationTimestamp = types.UID(p.Name), metav1.Now().Rfc3339Copy()
	if n := s.random.IntN(3); n > 0 {
		p.Labels[names.Group], p.Annotations[names.GroupSize] = fmt.Sprint("g", n), "3"
	}
	s.put(p)
}

func (s *stage) step() {
	switch n := s.random.IntN(20); {
	case n < 5 || len(s.pods) == 0:
		s.create()
	case n < 10 && s.ctl.writer.queue.Len() > 0:
		w, _ := s.ctl.writer.queue.Get()
		if p := s.pods[w.pod.Name]; p != nil {
			p.Spec.SchedulingGates = nil
			s.put(p)
		}
	case n == 10:
		s.restart()
	default:
		p := s.pods[slices.Sorted(maps.Keys(s.pods))[s.random.IntN(len(s.pods))]]
		switch {
		case n > 16:
			s.remove(p.Name)
			return
		case p.Spec.NodeName != "":
			p.Status.Phase = corev1.PodFailed
		case p.Spec.SchedulingGates == nil:
			p.Spec.NodeName = stageNodes[s.random.IntN(len(stageNodes))]
		}
		s.put(p)
	}
}

// audit recounts the cores from the pods, and checks that no group has been let in by halves.
func (s *stage) audit(wasAdmitted map[string]bool) {
	var want, got cluster.Amount
	running, fresh := map[string]int{}, map[string]bool{}
	for name, p := range s.pods {
		m := s.ctl.members[p.UID]
		if m.finished || m.gated && !m.admitted {
			if wasAdmitted[name] && m.gated && m.group == "" {
				s.t.Fatalf("%s has lost its admission", name)
			}
			delete(wasAdmitted, name)
			continue
		}
		want += m.shape.amounts["cpu"]
		running[m.group]++
		fresh[m.group], wasAdmitted[name] = fresh[m.group] || !wasAdmitted[name], true
	}
	for group := range fresh {
		if group != "" && fresh[group] && running[group] < 3 {
			s.t.Fatalf("only %d of %s are admitted", running[group], group)
		}
	}
	for _, n := range must(s.service.Nodes(s.t.Context(), inventory.Query{})).Nodes {
		got += n.Used["cpu"]
	}
	if got != want {
		s.t.Fatalf("the service counts %s cores, and the pods have %s", got, want)
	}
}

func TestEachPodIsCountedOnceThroughChangesAndCrashes(t *testing.T) {
	for _, seed := range []uint64{1, 2, 29, 138} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &stage{t: t, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir(), reader: newPodReader(&config.Kube{}), pods: map[string]*corev1.Pod{}, stop: func() {}}
			s.restart()
			defer func() { s.stop() }()
			admitted := map[string]bool{}
			for range 120 {
				for range 1 + s.random.IntN(2) {
					s.step()
				}
				s.settle()
				s.audit(admitted)
			}
			for name := range s.pods {
				s.remove(name)
			}
			s.settle()
			status := must(s.service.Status(t.Context()))
			if left := len(s.ctl.claims) + len(s.ctl.groups) + len(s.ctl.members) + status.Running + status.Waiting; left > 0 || len(admitted) == 0 {
				t.Errorf("%d things are left of the %d pods that were admitted", left, len(admitted))
			}
		})
	}
}
