package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/service"
)

// A Decider takes the place of the pod gate. It keeps the replica's election, standby, server and webhook certificate.
type Decider interface {
	// Connect returns once it has read the cluster, which it follows until ctx ends.
	Connect(ctx context.Context, connection *rest.Config) error
	// Review answers for the webhook, on every replica.
	Review(ctx context.Context, request admission.Request) admission.Response
	// Lead decides until ctx ends. It is called again if it fails with ErrOutgrown.
	Lead(ctx context.Context, serve Serve) error
}

// Serve runs the service and its HTTP server, with drive beside them, until one of them stops.
type Serve func(ctx context.Context, options service.Options, drive func(context.Context, *service.Service) error) error

// ErrOutgrown stops a Decider, so that it reads the cluster afresh.
var ErrOutgrown = errOutgrown

func (r *replica) serve(ctx context.Context, options service.Options, drive func(context.Context, *service.Service) error) error {
	var server *api.Server
	err := r.listening(func() (err error) {
		config := r.Server
		config.Service, config.Driver = options, drive
		server, err = api.Open(ctx, config)
		return err
	})
	if err != nil {
		return err
	}
	return server.Run(ctx)
}

// OrderOf returns the type, price and lifetime that the operator's table and a pod's annotations give to that demand,
// and why each annotation that does not count is ignored.
func OrderOf(c *config.Kube, pod *corev1.Pod, demand ledger.Amounts) (order catalog.Order, ignored []string) {
	b := readBid(c, pod, demand)
	return catalog.Order{Type: b.typeName, Demand: demand, PricePerHour: b.pricePerHour, DeclaredLifetime: b.lifetime}, b.ignored
}

// AmountsOf converts Kubernetes' quantities to usher's units.
func AmountsOf(list corev1.ResourceList, rounding units.Rounding) ledger.Amounts {
	return amountsOf(list, rounding)
}
