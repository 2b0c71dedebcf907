package api

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"

	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/fault"
)

func (rt *router) routeReload() {
	register(rt, route{
		pattern: "POST /v1/reload", name: "reload", role: adminRole, pace: bulk,
		summary: "Read the leader's cluster file, policy file and certificate again; if one is bad, nothing changes",
	}, func(ctx context.Context, in *bodyInput) (*reply[reloaded], error) {
		if err := in.refuseBody(); err != nil {
			return nil, err
		}
		done, err := rt.reload(ctx)
		if err == nil && !done.Certificate && !rt.service.Rereads() {
			err = failure.New(failure.Conflict, "this service has no cluster file that can be read again; restart it to change its settings")
		}
		return answer(done, err)
	})
}

type reloaded struct {
	Cluster     bool `json:"cluster_changed" doc:"Of the cluster file or the policy file."`
	Certificate bool `json:"certificate_changed"`
}

// reload changes the certificate last, so that a bad file of either kind changes nothing.
func (rt *router) reload(ctx context.Context) (done reloaded, err error) {
	pair, err := rt.certificate.read()
	if err == nil && rt.service.Rereads() {
		done.Cluster, err = rt.service.Reload(ctx)
	}
	if failure.Is(err, failure.Unavailable) && !rt.service.Leading() {
		rt.log.Info("this replica does not lead, and takes a new cluster file once the leader has")
	} else if err != nil {
		return done, err
	}
	done.Certificate = rt.certificate.use(pair)
	return done, err
}

// atHangups reloads at each SIGHUP, and logs the outcome, until ctx ends.
func atHangups(ctx context.Context, hangups <-chan os.Signal, log *slog.Logger, reload func(context.Context) (reloaded, error)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		if done, err := reload(ctx); err != nil && !failure.Is(err, failure.Unavailable) {
			log.Error("SIGHUP changed nothing", "error", err)
		} else {
			log.Info("SIGHUP read the files again", "cluster_changed", done.Cluster, "certificate_changed", done.Certificate)
		}
	}
}

// refuseBody is for a call that takes none, where one such as {"dry_run": true} must not be passed over.
func (e *exchange) refuseBody() error {
	const longest = 8
	sent, err := io.ReadAll(io.LimitReader(e.r.Body, longest))
	if text := string(bytes.TrimSpace(sent)); err == nil && text != "" && text != "{}" {
		return fault.Usage("this call takes no body", "leave it out")
	}
	return err
}
