// Package failure has the errors that a caller of the service can act on.
package failure

import (
	"errors"
	"fmt"
)

// Kind sorts the errors that a caller can act on.
type Kind int

// The kinds of Error.
const (
	Invalid     Kind = iota // the call can never succeed as it is
	NotFound                // no such request, node, version or event
	Conflict                // it clashes with the present state, and changed nothing
	Gone                    // what it asks for is no longer kept
	Unavailable             // nothing was acknowledged; the same call may be sent again
)

// Error is a failure that names its cause and, where there is one, its fix.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// New returns an Error of that kind.
func New(kind Kind, format string, args ...any) error {
	return &Error{kind, fmt.Sprintf(format, args...)}
}

// Is reports whether err is an Error of that kind.
func Is(err error, kind Kind) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && failed.Kind == kind
}
