package slurm

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/fault"
)

func TestASlowOrAbsentControllerIsAskedLessOften(t *testing.T) {
	p, log := pace{base: 15 * time.Second}, slog.New(slog.DiscardHandler)
	for _, want := range []int{15, 30, 60, 60} {
		if got := p.failed(log, errors.New("down")); got != time.Duration(want)*time.Second {
			t.Fatalf("waits %v, not %d s", got, want)
		}
	}
	for took, want := range map[int]int{1: 14, 5: 55, 100: 100} {
		if got := p.succeeded(log, time.Duration(took)*time.Second); got != time.Duration(want)*time.Second || p.trouble != "" {
			t.Errorf("after a cycle of %d s it waits %v", took, got)
		}
	}
}

func TestWritesKeepUnderTheRate(t *testing.T) {
	for _, rate := range []float64{0.1, 3, 20} {
		p, now, sent := pace{base: time.Second, writesPerSecond: rate}, time.Unix(1e9, 0), 0
		for range 100 {
			updates := p.allow(now)
			p.spend(updates)
			now, sent = now.Add(time.Second), sent+updates
		}
		if float64(sent) > 100*rate+1 || float64(sent) < 90*rate {
			t.Errorf("at %v a second, %d were sent in 100 s", rate, sent)
		}
	}
}

func TestRefusesSettingsThatClash(t *testing.T) {
	const multifactor = "PriorityType = priority/multifactor\n"
	for config, fix := range map[commands.Config]string{
		multifactor + "PrioritySiteFactorPlugin = (null)":              "",
		multifactor + "PrioritySiteFactorPlugin = site_factor/none":    "",
		multifactor + "PrioritySiteFactorPlugin = site_factor/example": "take PrioritySiteFactorPlugin out",
		multifactor + "PriorityFlags = CALCULATE_RUNNING,INCR_ONLY":    "take that flag out",
		"PriorityType = priority/basic":                                "set PriorityType=priority/multifactor",
	} {
		if err := checkSettings(config); (err == nil) != (fix == "") || err != nil && (!fault.IsInput(err) || !strings.Contains(err.Error(), fix)) {
			t.Errorf("%q: %v", config, err)
		}
	}
}
