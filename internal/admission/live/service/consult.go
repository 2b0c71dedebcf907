package service

import (
	"context"

	"github.com/usher/usher/internal/admission/live/mirror"
)

// Consult calls read on the loop of a service that has a Mirror, and returns what read has copied out.
// If ctx ends first, read may still be called later, so it should write only to its result.
func Consult[T any](ctx context.Context, s *Service, read func(*mirror.Outlook) T) (T, error) {
	return ask(ctx, s, func(l *leader) (T, error) { return read(l.mirror.Outlook()), nil })
}
