package httpcall

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

const firstPause, longestPause = 50 * time.Millisecond, time.Second

// retry attempts a call until it succeeds, fails for good, or ctx ends.
// In the last case the error wraps both the context's and the last failure.
func (c *Caller) retry(ctx context.Context, call Call, read func(io.Reader) error) error {
	target, err := call.target(c.server)
	if err != nil {
		return err
	}
	var last error
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := c.attempt(ctx, call, target, read)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil && last == nil:
			return err
		case ctx.Err() != nil:
		case !mayRetry(call.Method, err):
			return err
		default:
			if last = err; c.Retrying != nil {
				c.Retrying(err)
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (gave up: %w)", last, ctx.Err())
		case <-time.After(pause/2 + rand.N(pause/2)): //nolint:forbidigo // callers must not all come back together
		}
	}
}

func mayRetry(method string, err error) bool {
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if isLookup && lookup.IsNotFound || untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return false
	}
	// A POST is not idempotent, so it is sent again only if it never left.
	if method == http.MethodPost {
		failed, ok := errors.AsType[*net.OpError](err)
		return ok && failed.Op == "dial"
	}
	if answer, ok := errors.AsType[*Error](err); ok {
		// A proxy in front of the replicas says 502 or 504 for a broken connection.
		return answer.StatusCode >= http.StatusBadGateway && answer.StatusCode <= http.StatusGatewayTimeout
	}
	return true
}
