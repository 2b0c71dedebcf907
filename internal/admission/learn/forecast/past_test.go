package forecast_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/learn/forecast"
)

func TestARestartDoesNotClearALiarsRecord(t *testing.T) {
	job := &cluster.Name{Text: "job"}
	liar := &cluster.Request{Type: job, Customer: &cluster.Name{Text: "liar"}, DeclaredLifetime: cluster.Second}
	honest := &cluster.Request{Type: job, Customer: &cluster.Name{Text: "honest"}, DeclaredLifetime: cluster.Hour}
	var past forecast.Past
	for i := range 100 {
		past.Arrivals = append(past.Arrivals, forecast.PastArrival{
			At: cluster.Millis(i) * cluster.Minute, Lifetime: cluster.Hour, Fate: forecast.Ended, Request: []*cluster.Request{liar, honest}[i%2],
		})
	}
	var live lifetime.Predictor
	live.Started(0, liar, cluster.Day) // before the past has been read
	live.Adopt(past.CorrectDeclarations())
	within(t, "the recalled declaration", past.Arrivals[98].Request.DeclaredLifetime.Hours(), 1, 0.1)
	within(t, "the next declaration", live.Correct(cluster.Day, cluster.Day, liar).DeclaredLifetime.Hours(), 1, 0.1)
	if past.Arrivals[99].Request != honest || live.Correct(cluster.Day, cluster.Day, honest) != honest {
		t.Error("an honest declaration has changed")
	}
}
