package kube

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

func (s *stage) putJob(parallelism, completions int32, status batchv1.JobStatus) {
	j := &batchv1.Job{Spec: batchv1.JobSpec{Parallelism: &parallelism, Completions: &completions}, Status: status}
	j.Namespace, j.UID, j.Spec.Template.Labels = "a", "job", map[string]string{names.Group: "g"}
	s.ctl.inbox.post(update{job: s.reader.readJob(j)})
}

func TestAJobsShortLastWaveIsAdmittedWhole(t *testing.T) {
	withStage(t, func(s *stage) {
		s.putJob(3, 5, batchv1.JobStatus{})
		s.enlist("job", "p1", "p2", "p3")
		for _, name := range []string{"p1", "p2", "p3"} {
			s.runOnSeat(name, corev1.PodSucceeded)
		}
		s.putJob(3, 5, batchv1.JobStatus{Succeeded: 3})
		s.enlist("job", "p4")
		s.wantUngating("")
		s.enlist("job", "p5")
		s.wantUngating("p4 p5")
	})
}

func TestOnlyAJobThatNeedsNoMorePodsEndsTheWaitForThem(t *testing.T) {
	for name, c := range map[string]struct {
		parallelism, completions int32
		status                   batchv1.JobStatus
		want                     string
	}{
		"its earlier pods are deleted": {3, 4, batchv1.JobStatus{Succeeded: 3}, "last"},
		"indexes have failed for good": {3, 7, batchv1.JobStatus{Succeeded: 2, FailedIndexes: new("0,2-4")}, "last"},
		"more are to come":             {3, 6, batchv1.JobStatus{Succeeded: 3}, ""},
		"it is a part of the group":    {2, 3, batchv1.JobStatus{Succeeded: 2}, ""},
		"it has yet to run":            {3, 1, batchv1.JobStatus{}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			withStage(t, func(s *stage) {
				s.enlist("job", "last")
				s.putJob(c.parallelism, c.completions, c.status)
				s.wantUngating(c.want)
			})
		})
	}
}

func FuzzFailedIndexes(f *testing.F) {
	f.Add("1,3-5")
	f.Add("-,,9-1")
	f.Fuzz(func(t *testing.T, list string) {
		if once, twice := countIndexes(list), countIndexes(list+","+list); twice != 2*once {
			t.Fatalf("it has %d, and twice over %d", once, twice)
		}
	})
}
