package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const stoppingMessage = "this replica is stopping; send the call again"

// A reply is a JSON body. Where it is nil, the status is the route's own.
type reply[T any] struct{ Body *T }

func answer[T any](body T, err error) (*reply[T], error) { return &reply[T]{&body}, err }

// A deletion is the reply to a DELETE, which may be repeated.
type deletion[T any] struct {
	Status int
	Body   *T
}

func deleted[T any](body T, err error) (*deletion[T], error) {
	if failure.Is(err, failure.NotFound) {
		return &deletion[T]{Status: http.StatusNoContent}, nil
	}
	return &deletion[T]{http.StatusOK, &body}, err
}

func documentDeletion(op *huma.Operation) {
	op.Responses["204"] = &huma.Response{Description: "It is unknown, or has been forgotten."}
}

var statusOfKind = map[failure.Kind]int{
	failure.Invalid:     http.StatusUnprocessableEntity,
	failure.NotFound:    http.StatusNotFound,
	failure.Conflict:    http.StatusConflict,
	failure.Gone:        http.StatusGone,
	failure.Unavailable: http.StatusServiceUnavailable,
}

// problem gives an error its status.
func (rt *router) problem(err error) huma.StatusError {
	if known, ok := errors.AsType[huma.StatusError](err); ok {
		return known
	}
	if failed, ok := errors.AsType[*failure.Error](err); ok {
		return huma.NewError(statusOfKind[failed.Kind], failed.Message)
	}
	switch {
	case fault.IsInput(err):
		return huma.Error422UnprocessableEntity(err.Error())
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return huma.Error503ServiceUnavailable("there was no answer in time; send the same call again to learn its outcome")
	}
	rt.log.Error("a call failed", "error", err)
	return huma.Error500InternalServerError("the call failed; the service's log has the cause")
}

// unreadable is the problem of a body that did not arrive whole.
func unreadable(err error) huma.StatusError {
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return huma.NewError(http.StatusRequestEntityTooLarge, tooLargeMessage(over.Limit))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return huma.NewError(http.StatusRequestTimeout, "the body came too slowly")
	}
	return huma.Error400BadRequest("the body was cut short")
}

func tooLargeMessage(limit int64) string {
	return fmt.Sprintf("the body is over the limit of %d bytes", limit)
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = marshal(w, huma.NewError(status, detail)) // it fails only if the caller has gone
}

func writeText(w http.ResponseWriter, line string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintln(w, line)
}

// marshal writes every JSON body.
func marshal(w io.Writer, body any) error {
	if problem, ok := body.(*huma.ErrorModel); ok {
		spellOut(problem)
	} else {
		fillNils(reflect.ValueOf(body))
	}
	// huma panics on an error here, and a caller that has gone is no cause for that.
	return huma.DefaultJSONFormat.Marshal(forgiving{w}, body)
}

type forgiving struct{ io.Writer }

func (f forgiving) Write(p []byte) (int, error) {
	_, _ = f.Writer.Write(p)
	return len(p), nil
}

// spellOut moves huma's findings on parameters into the detail, where all other messages are.
func spellOut(problem *huma.ErrorModel) {
	var findings []string
	for _, e := range problem.Errors {
		_, name, _ := strings.Cut(e.Location, ".")
		findings = append(findings, spelling.Quote(name)+": "+e.Message)
	}
	if findings != nil {
		problem.Detail, problem.Errors = strings.Join(findings[:min(len(findings), 5)], "; "), nil
	}
}

// fillNils replaces nil lists and maps by empty ones, so that no caller meets a null.
func fillNils(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		fillNils(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Fields also describes each field, on every reply
			if field := v.Field(i); field.CanSet() {
				fillNils(field)
			}
		}
	case reflect.Slice:
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		}
		for i := range v.Len() {
			fillNils(v.Index(i))
		}
	case reflect.Map:
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
	default:
	}
}
