package service

import (
	"context"
	"fmt"
	"slices"
)

const switchesShown = 200

// Policies returns the live policy and its history.
func (s *Service) Policies(ctx context.Context) (Policies, error) {
	return s.withPolicies(ctx, func(*term) error { return nil })
}

func (s *Service) withPolicies(ctx context.Context, change func(*term) error) (Policies, error) {
	live, err := ask(ctx, s, "", func(t *term) (livePolicy, error) {
		err := change(t)
		return t.policy, err
	})
	if err != nil {
		return Policies{}, err
	}
	switches, err := s.options.Store.Switches(ctx, switchesShown)
	if err != nil {
		return Policies{}, s.unreadable(ctx, err)
	}
	p := Policies{Pinned: live.pinned, History: make([]Switch, len(switches)), Live: Policy{
		Version: live.Version, Origin: live.Origin, CreatedAt: timeOf(live.At), Why: live.Why, Words: live.file.Rule.Describe(live.file.Subject()),
	}}
	for i, w := range switches {
		p.History[i] = Switch{Position: w.Position, At: timeOf(w.At), Version: w.Version, Pinned: w.Pinned, Why: w.Why}
	}
	return p, nil
}

// Pin puts a version in charge, and keeps it there until Unpin.
func (s *Service) Pin(ctx context.Context, version int64) (Policies, error) {
	return s.pin(ctx, version, "an operator pinned it")
}

func (s *Service) pin(ctx context.Context, version int64, why string) (Policies, error) {
	stored, err := s.storedPolicy(ctx, version)
	if err != nil {
		return Policies{}, err
	}
	file, err := s.usable(stored)
	if err != nil {
		return Policies{}, err
	}
	return s.withPolicies(ctx, func(t *term) error {
		if err := t.checkNodesFor(file); err != nil {
			return err
		}
		if !t.policy.pinned || t.policy.Version != version {
			t.install(livePolicy{*stored, file, true})
			t.logSwitch(why)
		}
		return nil
	})
}

// RollBack returns to what was live before the training that made the live version, and so passes
// over the earlier steps of its plan. It pins that, so that learning does not undo it at once.
func (s *Service) RollBack(ctx context.Context) (Policies, error) {
	now, err := s.Policies(ctx)
	if err != nil {
		return Policies{}, err
	}
	first, err := s.firstOfPlan(ctx, now.Live.Version)
	if err != nil {
		return Policies{}, err
	}
	i := slices.IndexFunc(now.History, func(w Switch) bool { return w.Version < first })
	if i < 0 {
		return Policies{}, failure(Conflict, "there is no version before %d", first)
	}
	return s.pin(ctx, now.History[i].Version, fmt.Sprintf("an operator rolled back from version %d", now.Live.Version))
}

// firstOfPlan returns the version with which a version's plan began.
func (s *Service) firstOfPlan(ctx context.Context, version int64) (int64, error) {
	for ; ; version-- {
		stored, err := s.options.Store.Policy(ctx, version)
		if err != nil {
			return 0, s.unreadable(ctx, err)
		}
		if stored == nil || stored.Origin != planned {
			return version, nil
		}
	}
}

// Unpin lets learning go on from the pinned version, or returns to the fixed policy.
func (s *Service) Unpin(ctx context.Context) (Policies, error) {
	const why = "an operator removed the pin"
	return s.withPolicies(ctx, func(t *term) error {
		if !t.policy.pinned {
			return nil
		}
		if t.options.Policy != nil {
			if err := t.checkNodesFor(t.options.Policy); err != nil {
				return err
			}
			return t.configure(why)
		}
		t.policy.pinned = false
		t.logSwitch(why)
		return nil
	})
}
