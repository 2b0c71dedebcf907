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
		if !t.policy.pinned || t.policy.Version != version {
			t.install(livePolicy{*stored, file, true})
			t.logSwitch(why)
		}
		return nil
	})
}

// RollBack pins the version before the live one, so that learning does not undo it at once.
func (s *Service) RollBack(ctx context.Context) (Policies, error) {
	now, err := s.Policies(ctx)
	if err != nil {
		return Policies{}, err
	}
	i := slices.IndexFunc(now.History, func(w Switch) bool { return w.Version < now.Live.Version })
	if i < 0 {
		return Policies{}, failure(Conflict, "there is no version before %d", now.Live.Version)
	}
	return s.pin(ctx, now.History[i].Version, fmt.Sprintf("an operator rolled back from version %d", now.Live.Version))
}

// Unpin lets learning go on from the pinned version, or returns to the fixed policy.
func (s *Service) Unpin(ctx context.Context) (Policies, error) {
	const why = "an operator removed the pin"
	return s.withPolicies(ctx, func(t *term) error {
		if !t.policy.pinned {
			return nil
		}
		if t.options.Policy != nil {
			return t.configure(why)
		}
		t.policy.pinned = false
		t.logSwitch(why)
		return nil
	})
}
