package cli

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/live/console"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/httpcall"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/numeric"
)

// typedOrder leaves amounts and durations as text, for the service to read exactly.
type typedOrder struct {
	Type             string            `json:"type,omitempty"`
	Demand           map[string]string `json:"demand,omitempty"`
	PricePerHour     *float64          `json:"price_per_hour,omitempty"`
	Count            *int              `json:"count,omitempty"`
	Customer         string            `json:"customer,omitempty"`
	Selector         string            `json:"selector,omitempty"`
	Spread           string            `json:"spread,omitempty"`
	DeclaredLifetime string            `json:"declared_lifetime,omitempty"`
	Patience         string            `json:"patience,omitempty"`
	ExpiresAfter     string            `json:"expires_after,omitempty"`
	Nodes            []string          `json:"nodes,omitempty"`
	SpreadGroup      string            `json:"spread_group,omitempty"`
	Evictable        *bool             `json:"evictable,omitempty"`
	PriorityTier     *int32            `json:"priority_tier,omitempty"`
	Refused          bool              `json:"refused,omitempty"`
	Placement        string            `json:"placement,omitempty"`
}

type submitFlags struct {
	order     typedOrder
	demand    []string
	price     float64
	count     int
	tier      int32
	evictable bool
	dryRun    bool
	wait      time.Duration
}

func newSubmitCommand(o *operator) *cobra.Command {
	var f submitFlags
	cmd := o.command("submit ID", "Ask a running service to admit a request", cobra.ExactArgs(1), func(args []string) error { return f.run(o, args[0]) })
	cmd.Long = `Ask a running service to admit a request, under an id of your choosing. A repeat decides nothing.

It exits with 0 only if the request is admitted, so "usher submit ... && start" starts only what was admitted.`
	cmd.Example = `  usher submit vm-1 --type B2
  usher submit job-7 --demand cpu=4,memory=16Gi --price-per-hour 0.4 --expires-after 2h`
	flags := cmd.Flags()
	f.registerOrder(cmd)
	flags.StringSliceVar(&f.order.Nodes, "nodes", nil, "record it as running on these `NODES`, one for each copy, whatever the policy would say")
	flags.BoolVar(&f.order.Refused, "refused", false, "in shadow mode, record that you turned it away")
	flags.BoolVar(&f.dryRun, "dry-run", false, "decide, but book and record nothing")
	durationFlag(flags, &f.wait, "wait", 0, "if it has to wait, wait this long for its answer")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait")
	return cmd
}

func (f *submitFlags) registerOrder(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.order.Type, "type", "", "its type's `NAME`; a known one supplies what is left out")
	flags.StringSliceVar(&f.demand, "demand", nil, "what each copy needs, as `RESOURCE=AMOUNT,...`")
	flags.Float64Var(&f.price, "price-per-hour", 0, "the `PRICE` that each copy pays an hour")
	flags.IntVar(&f.count, "count", 0, "`N` copies, all or none")
	flags.StringVar(&f.order.Customer, "customer", "", "its customer's `NAME`")
	flags.StringVar(&f.order.Selector, "selector", "", "the `LABELS` that a node must have, or lack: zone!=a,model=V100|A100")
	flags.StringVar(&f.order.Spread, "spread", "", "keep the copies apart: on different nodes with node, or on different values of a `LABEL`")
	flags.StringVar(&f.order.SpreadGroup, "spread-group", "", "keep it apart from the other requests of the group with this `NAME`")
	flags.BoolVar(&f.evictable, "evictable", false, "let it be ended early, to make room for a request that is not evictable")
	flags.Int32Var(&f.tier, "priority-tier", 0, "its priority `TIER`; higher tiers start first")
	flags.StringVar(&f.order.DeclaredLifetime, "declared-lifetime", "", "its expected run time, as a `DURATION`")
	flags.StringVar(&f.order.Patience, "patience", "", "let it wait in the queue for up to this `DURATION`")
	flags.StringVar(&f.order.ExpiresAfter, "expires-after", "", "release it once it has run for this `DURATION`")
	flags.StringVar(&f.order.Placement, "placement", "", "with the `RULE` fastest, place it on the node that reports the lowest load index")
}

// completeOrder adds to the order the flags that could not be read straight into it.
func (f *submitFlags) completeOrder(o *operator) (err error) {
	if f.order.Demand, err = pairsFlag("demand", f.demand); err != nil {
		return err
	}
	if o.cmd.Flags().Changed("price-per-hour") {
		if f.order.PricePerHour = &f.price; !numeric.Within(0, notation.MaxNumber, f.price) {
			return fault.Usage("--price-per-hour is not a number from 0 up", "write one such as 0.085")
		}
	}
	if o.cmd.Flags().Changed("evictable") {
		f.order.Evictable = &f.evictable
	}
	if o.cmd.Flags().Changed("priority-tier") {
		f.order.PriorityTier = &f.tier
	}
	if o.cmd.Flags().Changed("count") {
		f.order.Count = &f.count
	}
	return nil
}

func (f *submitFlags) run(o *operator, id string) error {
	if o.cmd.Flags().Changed("nodes") && len(f.order.Nodes) == 0 {
		return fault.Usage("--nodes is empty", "name a node for each copy, or leave it out")
	}
	if err := f.completeOrder(o); err != nil {
		return err
	}
	call := httpcall.WithJSON(httpcall.To(http.MethodPut, "requests", id), f.order)
	if f.dryRun {
		call.Query = map[string]string{"dry_run": "true"}
	}
	request, err := ask[view.Request](o, call)
	for end := time.Now().Add(f.wait); err == nil && request.Status == ledger.Waiting && time.Until(end) > 0; {
		poll := httpcall.To(http.MethodGet, "requests", id)
		poll.Hold = min(time.Until(end)+time.Millisecond, time.Minute).Truncate(time.Millisecond)
		poll.Query = map[string]string{"wait": poll.Hold.String()}
		request, err = ask[view.Request](o, poll)
	}
	if err != nil {
		if !f.dryRun && !fault.IsInput(forOperator(err)) {
			o.notice("the outcome is unknown; the same command is safe to repeat")
		}
		return err
	}
	if err := show(o, request, func(r view.Request) string { return console.Verdict(r, f.dryRun) }); err != nil {
		return err
	}
	if request.Status != ledger.Admitted && !f.order.Refused {
		return exitStatus(exitFailure)
	}
	return nil
}

func newReleaseCommand(o *operator) *cobra.Command {
	return o.command("release ID", "End a request, and free its resources", cobra.ExactArgs(1), func(args []string) error {
		request, err := ask[view.Request](o, httpcall.To(http.MethodDelete, "requests", args[0]))
		switch {
		case err != nil:
			return err
		case request.ID == "":
			return say(o, map[string]string{"id": args[0], "status": "unknown"}, args[0]+" is unknown, or ended long ago; an order that still comes under this id will book nothing")
		}
		return say(o, request, request.ID+" is "+string(request.Status))
	})
}

func newStatusCommand(o *operator) *cobra.Command {
	return o.command("status [ID]", "Show a running service at a glance, or one request", cobra.MaximumNArgs(1), func(args []string) error {
		if len(args) == 1 {
			return askAndShow(o, httpcall.To(http.MethodGet, "requests", args[0]), console.Request)
		}
		if o.json {
			return askAndShow[view.Status](o, httpcall.To(http.MethodGet, "status"), nil)
		}
		call := httpcall.To(http.MethodGet, "overview")
		call.Query = map[string]string{"hours": strconv.Itoa(console.StatusHours)}
		return askAndShow(o, call, console.Status)
	})
}

func newRequestsCommand(o *operator) *cobra.Command {
	var status, typeName, customer, node, sinceText, untilText, after string
	var limit int
	cmd := o.command("requests", "List a running service's requests, newest first", cobra.NoArgs, func([]string) error {
		since, sinceErr := pastFlag("since", sinceText)
		until, untilErr := pastFlag("until", untilText)
		if err := cmp.Or(sinceErr, untilErr); err != nil {
			return err
		}
		call := httpcall.To(http.MethodGet, "requests")
		call.Query = map[string]string{
			"status": strings.ToLower(status), "type": typeName, "customer": customer, "node": node,
			"since": queryTime(since), "until": queryTime(until), "limit": strconv.Itoa(limit), "after": after,
		}
		return askAndShow(o, call, console.Requests)
	})
	cmd.Example = "  usher requests --status rejected --since 2h"
	flags := cmd.Flags()
	flags.StringVar(&status, "status", "", "only those with this `STATUS`: admitted, rejected, waiting, released or evicted")
	flags.StringVar(&typeName, "type", "", "only those of the type with this `NAME`")
	flags.StringVar(&customer, "customer", "", "only those of the customer with this `NAME`")
	flags.StringVar(&node, "node", "", "only those placed on the node with this `NAME`")
	flags.StringVar(&sinceText, "since", "", "only those that arrived from this `TIME` on: a date, or how long ago")
	flags.StringVar(&untilText, "until", "", "only those that arrived before this `TIME`")
	flags.IntVar(&limit, "limit", 50, "show `N` at most, up to 10,000")
	flags.StringVar(&after, "after", "", "continue at the `PAGE` that the previous listing named")
	return cmd
}
