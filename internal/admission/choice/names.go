package choice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// Names says what a policy can be, for the help and for errors.
func Names() string {
	return Auto + ", " + strings.Join(policy.PresetNames(), ", ") + ", a file from usher train, or one of the queue baselines " + disciplineNames(true)
}

// Objectives lists them, as in "revenue or slowdown".
func Objectives() string { return disciplineNames(false) }

func disciplineNames(baselines bool) string {
	var names []string
	for _, d := range queue.Disciplines {
		if d.Rules().Baseline == baselines {
			names = append(names, d.String())
		}
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// Objective returns the discipline that aims at it. "" stands for revenue.
func Objective(name string) (queue.Discipline, error) {
	d := queue.Named(cmp.Or(strings.ToLower(name), queue.Revenue.String()))
	if d == nil || d.Rules().Baseline {
		return nil, fault.Usage("there is no objective "+spelling.Quote(name), "use "+Objectives())
	}
	return d, nil
}

// IsFile reports whether a policy's name can only be a path.
func IsFile(name string) bool {
	return baselineNamed(name) == nil && name != Auto && !slices.Contains(policy.PresetNames(), name)
}

// OrdersQueue reports whether the objective, or one of the policies, matters only where requests wait.
func (s Settings) OrdersQueue(names ...string) bool {
	return s.Objective == queue.Slowdown ||
		slices.ContainsFunc(names, func(name string) bool { return name != AdmitAll && baselineNamed(name) != nil })
}

// baselineNamed returns the discipline of a policy that admits all that fits, or nil.
func baselineNamed(name string) queue.Discipline {
	if name == AdmitAll {
		return queue.EASY
	}
	if d := queue.Named(name); d != nil && d.Rules().Baseline {
		return d
	}
	return nil
}
