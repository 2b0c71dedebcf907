package service

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// Where a version came from.
const (
	configured = "configured"
	learned    = "learned"
	planned    = "planned" // a later step of the same plan as the version before
)

// A livePolicy is the version in charge.
type livePolicy struct {
	ledger.Policy
	file   *policyfile.File
	pinned bool
}

// restorePolicy goes on with the ledger's policy, unless the service was started with another.
func (t *term) restorePolicy(snapshot *ledger.Snapshot) error {
	identity := "auto, " + t.options.Placement.String()
	if t.options.Policy != nil {
		if err := t.checkNodesFor(t.options.Policy); err != nil {
			return fault.Usage(err.Error(), "start with --policy auto, or drain that node first")
		}
		data, err := t.options.Policy.Encode()
		if err != nil {
			return err
		}
		identity = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	why := "the service was started with it"
	if snapshot.Policy != nil && identity == t.head.Configured {
		file, err := t.usable(snapshot.Policy)
		if err == nil {
			t.install(livePolicy{*snapshot.Policy, file, snapshot.Switch.Pinned})
			if t.head.Shadow != t.options.Shadow {
				t.logSwitch(map[bool]string{true: "shadow mode was switched on", false: "shadow mode was switched off"}[t.options.Shadow])
			}
			t.head.Shadow = t.options.Shadow
			return nil
		}
		why = "the version before can no longer be used"
		t.log.Warn("starting afresh, since the stored policy cannot be used", "error", err)
	}
	t.head.Configured, t.head.Shadow = identity, t.options.Shadow
	return t.configure(why)
}

// checkNodesFor refuses a policy that knows only the cluster file's nodes, where others have been added.
func (t *term) checkNodesFor(file *policyfile.File) error {
	i := slices.IndexFunc(t.nodes.all, func(n node) bool { return n.Shape != nil && n.State != ledger.Removed })
	if i < 0 || file.General() {
		return nil
	}
	return failure(Conflict, "the policy knows only the nodes that it was trained for, and %s has been added to them", spelling.Quote(t.nodes.all[i].Name))
}

// configure makes a new version of the policy that the service was started with.
func (t *term) configure(why string) error {
	file := t.options.Policy
	if file == nil {
		file, why = t.fileOf(&policy.AdmitAll{Placement: t.options.Placement}), "nothing has been learned yet; "+why
	}
	return t.adopt(file, configured, why)
}

// fileOf wraps a rule that was learned for the nodes as they are.
func (t *term) fileOf(rule policy.Rule) *policyfile.File {
	spec, _ := t.real.Fleet().OpenNodes()
	if len(spec.Pools) == 0 {
		spec = t.options.Scenario.Cluster
	}
	return &policyfile.File{
		Training: policyfile.Training{Method: "auto", Seed: t.options.Seed, Options: policyfile.Options{Placement: t.options.Placement}},
		Scenario: &workload.Scenario{Cluster: spec, Types: t.catalog.exampleTypes()}, Rule: rule,
	}
}

// adopt puts a new version in charge from the next position on.
func (t *term) adopt(file *policyfile.File, origin, why string) error {
	data, err := file.Encode()
	if err != nil {
		return err
	}
	t.lastVersion++
	version := ledger.Policy{Version: t.lastVersion, Position: t.head.Position + 1, At: t.now, Origin: origin, Why: why, File: data}
	t.batch.Policies = append(t.batch.Policies, version)
	t.install(livePolicy{Policy: version, file: file})
	t.logSwitch(why)
	return nil
}

func (t *term) install(p livePolicy) {
	t.policy = p
	t.governed().SetPolicy(t.bound(p.file.Rule))
	t.learner.SetLive(p.file.Rule)
}

func (t *term) logSwitch(why string) {
	t.batch.Switches = append(t.batch.Switches, ledger.Switch{Position: t.nextPosition(), At: t.now, Version: t.policy.Version, Pinned: t.policy.pinned, Why: why})
	t.serveLines()
}

// usable reads a stored version, and checks that it can run on this cluster.
func (s *Service) usable(version *ledger.Policy) (*policyfile.File, error) {
	file, err := policyfile.Parse(fmt.Sprint("version ", version.Version), version.File)
	if err == nil && !file.General() {
		_, err = file.Fit(s.options.Scenario)
	}
	if err != nil {
		return nil, failure(Conflict, "%v", err)
	}
	if !slices.Equal(file.Scenario.Cluster.Resources, s.catalog.resources) {
		return nil, failure(Conflict, "version %d was made for other resources than the cluster file now lists", version.Version)
	}
	return file, nil
}

func (s *Service) storedPolicy(ctx context.Context, version int64) (*ledger.Policy, error) {
	stored, err := s.options.Store.Policy(ctx, version)
	if err != nil {
		return nil, s.unreadable(ctx, err)
	}
	if stored == nil {
		return nil, failure(NotFound, "the policy has no version %d, or it is past the retention", version)
	}
	return stored, nil
}

// PolicyFile returns a version as a policy file.
func (s *Service) PolicyFile(ctx context.Context, version int64) ([]byte, error) {
	stored, err := s.storedPolicy(ctx, version)
	if err != nil {
		return nil, err
	}
	return stored.File, nil
}
