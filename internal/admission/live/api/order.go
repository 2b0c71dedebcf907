package api

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const fastestPlacement = "fastest"

type order struct {
	Type             string              `json:"type,omitempty" doc:"A known type supplies what is left out."`
	Demand           map[string]quantity `json:"demand,omitempty" doc:"For each copy, by resource: 2, \"500m\", \"64Gi\". Bare sizes are in GiB."`
	PricePerHour     *float64            `json:"price_per_hour,omitempty" minimum:"0" doc:"For each copy."`
	Count            *int                `json:"count,omitempty" minimum:"1" doc:"Copies, which run all or none."`
	Customer         string              `json:"customer,omitempty"`
	Selector         selector            `json:"selector,omitempty" doc:"The labels that a node must have, or lack: \"zone!=a,model=V100|A100\", or an object of labels."`
	Spread           string              `json:"spread,omitempty" doc:"node, or a label: no two copies share a value of it."`
	DeclaredLifetime quantity            `json:"declared_lifetime,omitempty" doc:"How long it says that it will run: seconds, or a duration such as \"90m\"."`
	Patience         quantity            `json:"patience,omitempty" doc:"How long it would wait for room, or forever."`
	ExpiresAfter     quantity            `json:"expires_after,omitempty" doc:"It releases itself once it has run this long. It may not be 0."`
	Placement        string              `json:"placement,omitempty" enum:"fastest" doc:"Seat it on the node that reports the lowest load index."`
	SpreadGroup      string              `json:"spread_group,omitempty" doc:"Extends spread to all the requests that name the same group."`
	Evictable        *bool               `json:"evictable,omitempty" doc:"It may be ended early, to make room for a request that is not evictable."`
	PriorityTier     *int32              `json:"priority_tier,omitempty" doc:"A higher tier starts before a lower one. 0 by default."`
	User             string              `json:"user,omitempty" doc:"Who asked. It helps to predict the lifetime."`
	Refused          bool                `json:"refused,omitempty" doc:"In shadow mode: the control plane has turned it away."`
	JobName          string              `json:"job_name,omitempty" doc:"What the user calls the work. It helps to predict the lifetime."`
	Nodes            []string            `json:"nodes,omitempty" doc:"Where it runs, one for each copy. It is recorded there whatever the policy would say, even if it does not fit."`
}

var errNoNodes = fault.Usage("nodes is empty", `name a node for each copy; to report a refusal, send "refused": true`)

func (o order) parse() (catalog.Order, error) {
	parsed := catalog.Order{
		Type: o.Type, Customer: o.Customer, Selector: string(o.Selector), Spread: o.Spread,
		PricePerHour: o.PricePerHour, Fastest: o.Placement == fastestPlacement,
		SpreadGroup: o.SpreadGroup, Evictable: o.Evictable, PriorityTier: o.PriorityTier, User: o.User, JobName: o.JobName,
		Refused: o.Refused,
	}
	if parsed.Nodes = o.Nodes; o.Nodes != nil && len(o.Nodes) == 0 {
		return parsed, errNoNodes
	}
	if o.Placement != "" && !parsed.Fastest {
		return parsed, fault.Usage("placement "+spelling.Quote(o.Placement)+" is unknown", `write "fastest", or leave it out`)
	}
	if o.Count != nil {
		if parsed.Count = *o.Count; parsed.Count < 1 {
			return parsed, fault.Usage("count is below 1", "ask for one copy or more")
		}
	}
	var errs [4]error
	parsed.Demand, errs[0] = parseAmounts("demand", o.Demand, units.Up)
	parsed.DeclaredLifetime, errs[1] = parseDuration("declared_lifetime", o.DeclaredLifetime)
	if parsed.Patience = cluster.Forever; !units.IsForever(string(o.Patience)) {
		parsed.Patience, errs[2] = parseDuration("patience", o.Patience)
	}
	parsed.ExpiresAfter, errs[3] = parseDuration("expires_after", o.ExpiresAfter)
	if o.ExpiresAfter != "" && parsed.ExpiresAfter == 0 && errs[3] == nil {
		errs[3] = fault.Usage("expires_after is 0, which could mean at once or never", "give a longer time, or leave it out for never")
	}
	return parsed, errors.Join(errs[:]...)
}

type resize struct {
	Demand       map[string]quantity `json:"demand,omitempty" doc:"The new demand of each copy."`
	PricePerHour *float64            `json:"price_per_hour,omitempty" minimum:"0"`
	Nodes        []string            `json:"nodes,omitempty" doc:"Where it runs now, one for each copy. With these, it is a fact and is never refused for want of room."`
}

func (r resize) parse() (requests.Fact, error) {
	switch {
	case r.Demand == nil && r.Nodes == nil:
		return requests.Fact{}, missing("demand", `{"demand": {"cpu": 4}}, or {"nodes": ["node-3"]} to move it`)
	case r.Nodes != nil && len(r.Nodes) == 0:
		return requests.Fact{}, fault.Usage("nodes is empty", "name a node for each copy; DELETE releases it")
	}
	demand, err := parseAmounts("demand", r.Demand, units.Up)
	return requests.Fact{Nodes: r.Nodes, Demand: demand, PricePerHour: r.PricePerHour}, err
}

// A selector is sent as text or as an object, and held as the text that cluster.ParseSelector reads.
type selector string

// UnmarshalJSON is for json.Unmarshaler.
func (s *selector) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return json.Unmarshal(text, (*string)(s))
	}
	var labels map[string]string
	if err := json.Unmarshal(text, &labels); err != nil {
		return err
	}
	var clauses []string
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		if strings.ContainsAny(label+labels[label], ",=") {
			return fault.Usage("selector label "+spelling.Quote(label)+" holds a comma or an equals sign", `separate its choices with "|"`)
		}
		clauses = append(clauses, label+"="+labels[label])
	}
	*s = selector(strings.Join(clauses, ","))
	return nil
}

// Schema is for huma.SchemaProvider.
func (selector) Schema(huma.Registry) *huma.Schema {
	text := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{OneOf: []*huma.Schema{text, {Type: huma.TypeObject, AdditionalProperties: text}}}
}
