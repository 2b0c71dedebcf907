package loadindex

import (
	"errors"
	"math"
	"slices"

	"github.com/usher/usher/internal/numeric"
)

// Limits of a Model. Beyond them it forgets what has gone unused for longest.
const (
	MaxCommands = 500
	MaxHosts    = 1000
)

// network gives each resource's correction to the prior, as a logarithm.
var network = numeric.Network{Inputs: inputs, Hidden: 6, Outputs: int(Resources)}

// Model holds the index function of every host, and the sensitivities of recurring commands.
// The index F is a job's expected time over its time on an idle reference host:
//
//	F = stretch[Memory] × (Σ share[r] × stretch[r] + share of waiting)
//	ln stretch[r] = Bias[r] + (1 + Gain[r]) × crowding[r] + network(inputs)[r] + Σ Extras[e][r] × e, less ln speed + Pace for the CPU
//
// Pace, Bias and Gain are the host's own. The hosts share the network, so that a new one starts from what the others taught.
type Model struct {
	Weights  []float64                     `json:"weights"`
	Hosts    map[string]*Traits            `json:"hosts"`
	Commands map[string]*Command           `json:"commands"`
	Extras   map[string][Resources]float64 `json:"extras,omitempty"`
	Runs     int                           `json:"runs"`
}

// Traits are the part of the index function that is one host's own.
type Traits struct {
	Pace     float64            `json:"pace"` // the logarithm of its true speed over the calibrated one
	Bias     [Resources]float64 `json:"bias"`
	Gain     [Resources]float64 `json:"gain"`
	Pairs    float64            `json:"pairs"` // that it has been in, up to a limit
	LastUsed int                `json:"last_used"`
}

// NewModel returns the prior.
func NewModel(seed numeric.Seed) *Model {
	return &Model{Weights: network.Start(seed), Hosts: map[string]*Traits{}, Commands: map[string]*Command{}}
}

// Profile returns what is known of a command, or the typical profile.
func (m *Model) Profile(command string) Profile {
	if c := m.Commands[command]; c != nil {
		return c.profile()
	}
	return Typical()
}

// Index returns F for a job in a situation.
func (m *Model) Index(s *Situation, job *Profile) float64 {
	stretch := m.stretch(s)
	return mix(&job.Shares, &stretch)
}

func (m *Model) stretch(s *Situation) (stretch [Resources]float64) {
	network.Forward(m.Weights, s.Inputs[:], stretch[:])
	m.addExtras(s.Extras, &stretch)
	traits := m.Hosts[s.Host]
	if traits == nil {
		traits = &Traits{}
	}
	stretch[CPU] -= traits.Pace
	for r, correction := range stretch {
		stretch[r] = math.Exp(numeric.Clamp(correction+traits.Bias[r]+(1+traits.Gain[r])*s.Crowding[r], -20, 20))
	}
	stretch[CPU] /= s.Speed
	return stretch
}

func (m *Model) speed(s *Situation) float64 {
	if traits := m.Hosts[s.Host]; traits != nil {
		return s.Speed * math.Exp(traits.Pace)
	}
	return s.Speed
}

// Measure notes what a run of a command used, and returns its size over the command's usual one.
func (m *Model) Measure(command string, run *Run) (size float64) {
	m.Runs++
	c := m.Commands[command]
	if c == nil {
		makeRoom(m.Commands, MaxCommands, func(c *Command) int { return c.LastUsed })
		c = &Command{Threads: 1, Follow: 0.8, Scatter: usualScatter}
		m.Commands[command] = c
	}
	c.LastUsed = m.Runs
	speed := m.speed(&run.Situation)
	m.forgetStall(c, run)
	c.measure(run, speed, m.stretch(&run.Situation))
	return math.Pow(c.size(run, speed), c.Follow)
}

// forgetStall starts a command's averages again if its first few runs spent most of their time waiting, and this one
// does not. They met a stall, such as a stuck disk or a cold cache. Left in, they would hide for dozens of runs that the
// command needs a core, and meanwhile its jobs would neither avoid a busy host nor wait their turn.
func (m *Model) forgetStall(c *Command, run *Run) {
	waitingShare := func(run *Run) float64 {
		return c.unexplainedSeconds(run, m.speed(&run.Situation), m.stretch(&run.Situation)) / run.Seconds
	}
	if c.Runs > 0 && c.Runs <= earlyRuns && c.RestSeconds > c.CPUSeconds/c.Threads+c.DiskSeconds && waitingShare(run) < 0.1 {
		c.Runs, c.Recent = 0, nil
	}
}

// makeRoom drops the entry that has gone unused for longest from a map that has reached its limit.
func makeRoom[T Traits | Command](entries map[string]*T, limit int, lastUsed func(*T) int) {
	if len(entries) < limit {
		return
	}
	oldest, when := "", math.MaxInt
	for name, entry := range entries {
		if used := lastUsed(entry); used < when || used == when && name < oldest {
			oldest, when = name, used
		}
	}
	delete(entries, oldest)
}

// Bounds of what a model holds. Learning keeps within them, and Check refuses what is not.
const (
	maxWeight = 5
	maxAmount = 1e40
)

// Check reports whether a decoded model is safe to use.
func (m *Model) Check() error {
	if m.Hosts == nil || m.Commands == nil || len(m.Hosts) > MaxHosts || len(m.Commands) > MaxCommands || m.Runs < 0 {
		return errors.New("its hosts or commands are missing or too many")
	}
	if len(m.Weights) != network.Size() || !numeric.Within(-maxWeight, maxWeight, m.Weights...) {
		return errors.New("the index's weights are out of range")
	}
	for _, weights := range m.Extras {
		if len(m.Extras) > MaxExtras || !numeric.Within(-maxWeight, maxWeight, weights[:]...) {
			return errors.New("an extra signal's weights are out of range")
		}
	}
	for _, t := range m.Hosts {
		if t == nil || !numeric.Within(0, maxPairs, t.Pairs) || !numeric.Within(-maxWeight, maxWeight, slices.Concat(t.Bias[:], t.Gain[:], []float64{t.Pace})...) {
			return errors.New("a host's weights are out of range")
		}
	}
	for _, c := range m.Commands {
		if c == nil || !c.sound() {
			return errors.New("a command's figures are out of range")
		}
	}
	return nil
}

func (c *Command) sound() bool {
	for _, run := range c.Recent {
		s := &run.Situation
		if !numeric.Within(1e-9, maxAmount, run.Seconds, s.Speed) || !numeric.Within(0, maxAmount, run.CPUSeconds, run.DiskBytes) ||
			!numeric.Within(-1, 1, s.Inputs[:]...) || !numeric.Within(0, 100, s.Crowding[:]...) || !soundExtras(s.Extras) {
			return false
		}
	}
	return c.Runs > 0 && c.Runs < math.MaxInt/2 && len(c.Recent) <= keptRuns && c.Threads >= 1 && numeric.Within(0, 1, c.Follow) &&
		numeric.Within(-maxWeight, maxWeight, c.Tilt[:]...) && numeric.Within(1/maxAmount, maxAmount, c.Seconds) &&
		numeric.Within(0, maxAmount, c.CPUSeconds, c.DiskSeconds, math.Abs(c.RestSeconds), c.Threads, c.MemoryBytes, c.Scatter)
}
