// Package versions keeps the numbered versions of the policy, and puts one of them in charge.
package versions

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/spelling"
)

// Where a version came from.
const (
	Configured = "configured"
	Learned    = "learned"
	Planned    = "planned" // a later step of the same plan as the version before
)

// Options is what the service was started with.
type Options struct {
	Scenario *workload.Scenario
	// Fixed is the policy, or nil where the service learns one, which then places by Placement.
	Fixed *policyfile.File
	// Baseline is true if Fixed is only counted against the terms. A version of another method is still held to them.
	Baseline  bool
	Placement place.Rule
	Seed      numeric.Seed
	Shadow    bool
}

// Config is what Versions works with.
type Config struct {
	Options
	Catalog *catalog.Catalog
	Journal *journal.Journal
	Nodes   *inventory.Inventory
	// Governed is the scheduler that the policy decides for: the counterfactual's in shadow mode.
	Governed *scheduler.Scheduler
	// PlacementOnly, which may be nil, gets the policy's placement and admits all that fits.
	PlacementOnly *scheduler.Scheduler
	Learner       *auto.Learner
	Log           *slog.Logger
}

// Live is the version in charge.
type Live struct {
	Stored ledger.Policy
	File   *policyfile.File
	Pinned bool
}

// Versions is the policy's versions, of which one is live.
type Versions struct {
	Config
	Live   Live
	latest int64 // the highest number so far
}

// Restore goes on with the ledger's policy, unless the service was started with another.
func Restore(c Config, snapshot *ledger.Snapshot) (*Versions, error) {
	v, head := &Versions{Config: c, latest: snapshot.LastVersion}, &c.Journal.Head
	identity, err := v.identity()
	if err != nil {
		return nil, err
	}
	same, shadowChanged := snapshot.Policy != nil && identity == head.Configured, head.Shadow != c.Shadow
	wasAuto := strings.HasPrefix(head.Configured, autoIdentity)
	head.Configured, head.Shadow = identity, c.Shadow
	if file := v.carriedOver(snapshot); file != nil && wasAuto {
		why := fmt.Sprintf("version %d, for the resources that the nodes now have", snapshot.Policy.Version)
		if err := v.add(file, snapshot.Policy.Origin, why); err != nil || !snapshot.Switch.Pinned {
			return v, err
		}
		return v, v.Pin(new(v.Live.Stored), file, why)
	}
	if !same {
		return v, v.configure("the service was started with it")
	}
	file, err := Usable(snapshot.Policy, c.Scenario)
	if err != nil {
		c.Log.Warn("starting afresh, since the stored policy cannot be used", "error", err)
		return v, v.configure("the version before can no longer be used")
	}
	v.Live = Live{*snapshot.Policy, file, snapshot.Switch.Pinned}
	if snapshot.Policy.Origin != Configured {
		c.Learner.Resume(file.Rule)
	}
	if shadowChanged {
		v.record(map[bool]string{true: "shadow mode was switched on", false: "shadow mode was switched off"}[c.Shadow])
	}
	v.Install()
	return v, nil
}

// carriedOver returns the learned or pinned policy for other resources than it was learned for, or nil. Another scheduler's nodes
// bring and take away resources by themselves, and with them perhaps the placement rule.
func (v *Versions) carriedOver(snapshot *ledger.Snapshot) *policyfile.File {
	stored := snapshot.Policy
	if stored == nil || v.Fixed != nil || !v.Journal.Head.Mirrored || stored.Origin == Configured && !snapshot.Switch.Pinned {
		return nil
	}
	file, err := policyfile.Parse(fmt.Sprint("version ", stored.Version), stored.File)
	if err != nil || !file.General() || slices.Equal(file.Scenario.Cluster.Resources, v.Scenario.Cluster.Resources) {
		return nil
	}
	return file.ForResources(v.Scenario.Cluster.Resources)
}

const autoIdentity = "auto, "

// identity tells the policy that the service was started with from any other.
func (v *Versions) identity() (string, error) {
	if v.Fixed == nil && v.Learner.TunesOrder() {
		return "auto for slowdown, " + v.Placement.String(), nil
	}
	if v.Fixed == nil {
		return autoIdentity + v.Placement.String(), nil
	}
	if err := v.checkNodesFor(v.Fixed); err != nil {
		return "", fault.Usage(err.Error(), "start with --policy auto, or drain that node first")
	}
	data, err := v.Fixed.Encode()
	return fmt.Sprintf("%x", sha256.Sum256(data)), err
}

// checkNodesFor refuses a policy that knows only the cluster file's nodes, where others have been added.
func (v *Versions) checkNodesFor(file *policyfile.File) error {
	if added := v.Nodes.Added(); added != "" && !file.General() {
		return failure.New(failure.Conflict, "the policy knows only the nodes that it was trained for, and %s has been added to them", spelling.Quote(added))
	}
	return nil
}

// CheckGeneral refuses a new shape of node or request, if the live policy could not decide for it.
func (v *Versions) CheckGeneral() error {
	if v.Live.File.General() {
		return nil
	}
	return failure.New(failure.Conflict, "the live policy knows only the nodes and types that it was trained for; run auto, or a policy that it trained")
}

// configure makes a new version of the policy that the service was started with.
func (v *Versions) configure(why string) error {
	if v.Fixed != nil {
		return v.add(v.Fixed, Configured, why)
	}
	return v.Adopt(v.Learner.Untrained(), Configured, "nothing has been learned yet; "+why)
}

// Adopt puts a rule that was learned for the nodes as they are in charge, from the next position on.
func (v *Versions) Adopt(rule policy.Rule, origin, why string) error {
	spec, _ := v.Governed.Fleet().OpenNodes()
	if len(spec.Pools) == 0 {
		spec = v.Scenario.Cluster
	}
	return v.add(&policyfile.File{
		Training: policyfile.Training{Method: "auto", Seed: v.Seed, Options: policyfile.Options{Placement: v.Placement}},
		Scenario: &workload.Scenario{Cluster: spec, Types: v.Catalog.ExampleTypes()}, Rule: rule,
	}, origin, why)
}

func (v *Versions) add(file *policyfile.File, origin, why string) error {
	data, err := file.Encode()
	if err != nil {
		return err
	}
	v.latest++
	stored := ledger.Policy{Version: v.latest, Position: v.Journal.Head.Position + 1, At: v.Journal.Now, Origin: origin, Why: why, File: data}
	v.Journal.AddPolicy(stored)
	v.Live = Live{Stored: stored, File: file}
	v.record(why)
	v.Install()
	return nil
}

func (v *Versions) record(why string) { v.Journal.Switch(v.Live.Stored.Version, v.Live.Pinned, why) }

// Install gives the scheduler a fresh instance of the live version.
func (v *Versions) Install() {
	enforcement := terms.Enforced
	if v.Baseline && v.Live.File.Method == v.Fixed.Method {
		enforcement = terms.Observed
	}
	v.Journal.Version = v.Live.Stored.Version
	v.Learner.SetLive(v.Live.File.Rule)
	v.Governed.SetPolicy(v.Journal.Now, v.Live.File.Rule.New(), enforcement)
	if v.PlacementOnly != nil {
		v.PlacementOnly.SetPolicy(v.Journal.Now, policy.PlacementOnly(v.Live.File.Rule.New()), terms.Observed)
	}
}

// Pin puts a version in charge, and keeps it there until Unpin.
func (v *Versions) Pin(stored *ledger.Policy, file *policyfile.File, why string) error {
	if err := v.checkNodesFor(file); err != nil || v.Live.Pinned && v.Live.Stored.Version == stored.Version {
		return err
	}
	v.Live = Live{*stored, file, true}
	v.record(why)
	v.Install()
	return nil
}

// Unpin lets learning go on from the pinned version, or returns to the fixed policy.
func (v *Versions) Unpin() error {
	const why = "an operator removed the pin"
	if !v.Live.Pinned {
		return nil
	}
	if v.Fixed == nil {
		v.Live.Pinned = false
		v.record(why)
		return nil
	}
	if err := v.checkNodesFor(v.Fixed); err != nil {
		return err
	}
	return v.configure(why)
}

// Usable reads a stored version, and checks that it can run on a cluster.
func Usable(version *ledger.Policy, s *workload.Scenario) (*policyfile.File, error) {
	file, err := policyfile.Parse(fmt.Sprint("version ", version.Version), version.File)
	if err == nil && !file.General() {
		_, err = file.Fit(s)
	}
	if err != nil {
		return nil, failure.New(failure.Conflict, "%v", err)
	}
	if !slices.Equal(file.Scenario.Cluster.Resources, s.Cluster.Resources) {
		return nil, failure.New(failure.Conflict, "version %d was made for other resources than the cluster file now lists", version.Version)
	}
	return file, nil
}
