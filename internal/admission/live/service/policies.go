package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/versions"
	"github.com/usher/usher/internal/admission/live/view"
)

const switchesShown = 200

// Policies returns the live policy and its history.
func (s *Service) Policies(ctx context.Context) (view.Policies, error) {
	return s.withPolicies(ctx, func(*versions.Versions) error { return nil })
}

func (s *Service) withPolicies(ctx context.Context, change func(*versions.Versions) error) (view.Policies, error) {
	live, err := ask(ctx, s, func(l *leader) (versions.Live, error) {
		err := change(l.versions)
		return l.versions.Live, err
	})
	if err != nil {
		return view.Policies{}, err
	}
	switches, err := s.options.Store.Switches(ctx, switchesShown)
	if err != nil {
		return view.Policies{}, s.unreadable(ctx, err)
	}
	p := view.Policies{Pinned: live.Pinned, History: make([]view.Switch, len(switches)), Live: view.Policy{
		Version: live.Stored.Version, Origin: live.Stored.Origin, CreatedAt: view.Time(live.Stored.At), Why: live.Stored.Why,
		Words: live.File.Rule.Describe(live.File.Subject()),
	}}
	for i, w := range switches {
		p.History[i] = view.Switch{Position: w.Position, At: view.Time(w.At), Version: w.Version, Pinned: w.Pinned, Why: w.Why}
	}
	first, err := s.firstOfPlan(ctx, p.Live.Version)
	if i := slices.IndexFunc(p.History, func(w view.Switch) bool { return w.Version < first }); i >= 0 {
		p.RollsBackTo = p.History[i].Version
	}
	return p, err
}

// Pin puts a version in charge, and keeps it there until Unpin.
func (s *Service) Pin(ctx context.Context, version int64) (view.Policies, error) {
	return s.pin(ctx, version, "an operator pinned it")
}

func (s *Service) pin(ctx context.Context, version int64, why string) (view.Policies, error) {
	stored, err := s.storedPolicy(ctx, version)
	if err != nil {
		return view.Policies{}, err
	}
	file, err := versions.Usable(stored, s.Scenario())
	if err != nil {
		return view.Policies{}, err
	}
	return s.withPolicies(ctx, func(v *versions.Versions) error { return v.Pin(stored, file, why) })
}

// RollBack returns to what was live before the training that made the live version, and so passes
// over the earlier steps of its plan. It pins that, so that learning does not undo it at once.
func (s *Service) RollBack(ctx context.Context) (view.Policies, error) { return s.RollBackTo(ctx, 0) }

// RollBackTo is RollBack, but fails if that would pin another version than this one. With 0 any will do.
func (s *Service) RollBackTo(ctx context.Context, version int64) (view.Policies, error) {
	now, err := s.Policies(ctx)
	switch {
	case err != nil:
		return view.Policies{}, err
	case now.RollsBackTo == 0:
		return view.Policies{}, failure.New(failure.Conflict,
			"there is no version before %d, or before the training that made it", now.Live.Version)
	case version != 0 && version != now.RollsBackTo:
		return view.Policies{}, failure.New(failure.Conflict, "version %d is live now, and rolls back to version %d, not %d",
			now.Live.Version, now.RollsBackTo, version)
	}
	return s.pin(ctx, now.RollsBackTo, fmt.Sprintf("an operator rolled back from version %d", now.Live.Version))
}

// firstOfPlan returns the version with which a version's plan began.
func (s *Service) firstOfPlan(ctx context.Context, version int64) (int64, error) {
	for ; ; version-- {
		stored, err := s.options.Store.Policy(ctx, version)
		if err != nil {
			return 0, s.unreadable(ctx, err)
		}
		if stored == nil || stored.Origin != versions.Planned {
			return version, nil
		}
	}
}

// Unpin lets learning go on from the pinned version, or returns to the fixed policy.
func (s *Service) Unpin(ctx context.Context) (view.Policies, error) {
	return s.withPolicies(ctx, (*versions.Versions).Unpin)
}

func (s *Service) storedPolicy(ctx context.Context, version int64) (*ledger.Policy, error) {
	stored, err := s.options.Store.Policy(ctx, version)
	if err != nil {
		return nil, s.unreadable(ctx, err)
	}
	if stored == nil {
		return nil, failure.New(failure.NotFound, "the policy has no version %d, or it is past the retention", version)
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

// Retrain starts a training now, unless one is under way.
func (s *Service) Retrain(ctx context.Context) error {
	return tell(ctx, s, func(l *leader) error { return l.trainer.Retrain() })
}
