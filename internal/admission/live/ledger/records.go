// Package ledger keeps what the service has decided, in SQLite or PostgreSQL.
//
// Every change has a position, counted from 1. A request is one row, written on arrival and
// rewritten when it starts, changes size or ends, so that a restart reads only the live rows.
// Times are milliseconds since the Unix epoch.
package ledger

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Status is where a request stands.
type Status string

// The statuses. A request is live while it is Waiting or Admitted.
const (
	Waiting  Status = "waiting"
	Admitted Status = "admitted"
	Rejected Status = "rejected"
	Released Status = "released"
	Evicted  Status = "evicted" // it was ended early, to make room
	// Tombstone is no request, but the release of an id that was unknown: its order may still be on the way.
	// Only Leader.Latest returns such a row.
	Tombstone Status = "tombstone"
)

// Verdict is a cluster.Verdict in words, or one of the constants below.
type Verdict string

const (
	// Undecided is the verdict of a request that waits, or that was released before it got one.
	Undecided Verdict = "waiting"
	// StillRunning is the verdict of an imported row that was still running when its trace ended.
	StillRunning Verdict = "still running"
	// Found is the verdict of a request that was found running. It is no arrival, since nobody knows when it came.
	Found Verdict = "found"
	// WasEvicted is the counterfactual's verdict on a request that it admitted and later evicted.
	WasEvicted Verdict = "evicted"
)

// storedVerdicts are part of the format, whatever cluster.Verdict prints.
var storedVerdicts = [cluster.Verdicts]Verdict{
	cluster.Admitted: "admitted", cluster.Refused: "refused", cluster.NoRoom: "no room", cluster.TooLarge: "too large",
}

// VerdictOf returns a verdict as it is stored.
func VerdictOf(v cluster.Verdict) Verdict { return storedVerdicts[v] }

// Final returns the cluster.Verdict that v stands for, if it is one.
func (v Verdict) Final() (cluster.Verdict, bool) {
	i := slices.Index(storedVerdicts[:], v)
	return cluster.Verdict(max(i, 0)), i >= 0
}

// Amounts holds an amount for each resource, by name.
type Amounts map[string]cluster.Amount

// Request is an arrival and what became of it.
type Request struct {
	// Position is that of the arrival, and is the row's key. Imported rows have positions below 0.
	Position int64
	ID       string // may recur, once an earlier use has been forgotten
	Digest   int64  // of the order as it was sent, to tell a repeat from a conflict

	Type, Customer, Selector, Spread         string
	Demand                                   Amounts // per copy
	PricePerHour                             float64 // per copy
	Count                                    int
	DeclaredLifetime, Patience, ExpiresAfter cluster.Millis // 0 where not given
	Fastest, Evictable                       bool
	PriorityTier                             int32
	SpreadGroup, User, JobName               string

	Status Status
	// Start is 0 unless it was admitted. End is 0 while it is live; a rejection ends it too.
	Arrival, Start, End cluster.Millis
	Changed             int64 // the position of its latest change
	Seats               []Seat
	Verdict             Verdict
	Reason              string
	Policy              int64 // the version that decided
	// Reported is true once the caller has stated what really became of it: where it runs, or that it was refused.
	Reported bool
	// AsOf is when it was last moved, resized or released or, where reconciling did that, just before the list's time.
	// It is 0 where none of that has happened.
	AsOf cluster.Millis
	// DisplacedFrom is the dead node from which it was moved, while that stays dead.
	DisplacedFrom string

	// Evicts has the ids of the requests that were evicted for it.
	Evicts []string
	// EvictedBy is the id of the request that took its place, where that is known.
	EvictedBy string
	// EvictionNumber counts the ledger's evictions from 1, with no gaps. It is 0 unless the request was evicted.
	EvictionNumber int64
	// NoticeUntil is when an evicted request must have stopped, or when an admitted one's room will have been vacated.
	// It is 0 where no notice runs.
	NoticeUntil cluster.Millis

	// Counterfactual is the verdict of the rule that it is compared with: the policy if Shadow, and else admit-all.
	Shadow               bool
	Counterfactual       Verdict
	CounterfactualReason string // "" where none was recorded
	// CounterfactualNodes are where it runs under that rule, and PlacementOnlyNodes where it does when all that fits
	// is admitted with the policy's placement. Each is nil where it does not run there, and in rows of format 1.
	CounterfactualNodes, PlacementOnlyNodes []string
	// HeldUntil is cluster.Forever while it is live. After that it is when it is taken to leave the counterfactuals
	// or when its notice ends, whichever is later, or else 0.
	HeldUntil cluster.Millis
}

// Seat is where one copy runs.
type Seat struct {
	Node    string `json:"node"`
	Devices uint64 `json:"devices,omitempty"`
}

// NodeState says whether a node takes requests.
type NodeState string

// The states of a node.
const (
	Open     NodeState = "open"
	Cordoned NodeState = "cordoned" // takes nothing new
	Draining NodeState = "draining" // likewise, and is removed once it is empty
	Dead     NodeState = "dead"     // has failed; what is still booked there is stranded
	Removed  NodeState = "removed"
)

// Node is how a node differs from the cluster file.
type Node struct {
	Name  string // the key
	State NodeState
	// Added is the position at which it joined, and Shape what it is. They are 0 and nil
	// for a node of the cluster file.
	Added int64
	Shape *Shape
}

// Shape is a kind of node.
type Shape struct {
	Pool     string            `json:"pool"`
	Capacity Amounts           `json:"capacity"`
	Physical Amounts           `json:"physical,omitempty"` // where Capacity overcommits the host
	Devices  []string          `json:"devices,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
}

// Policy is one version of the policy.
type Policy struct {
	Version  int64 // the key
	Position int64 // from which it was first live
	At       cluster.Millis
	Origin   string // "configured" or "learned"
	Why      string
	File     []byte // in the format of a policy file
}

// Switch records that a version went live, or was pinned or unpinned.
type Switch struct {
	Position int64 // the key
	At       cluster.Millis
	Version  int64
	Pinned   bool
	Why      string
}

// Event is a change in demand that an operator has announced.
type Event struct {
	ID       string // the key
	Type     string // "" for all types
	From, To cluster.Millis
	Factor   float64
	Note     string
}

// Tally sums up one type in one hour. It is written whole, replacing the one with its key.
// The figures that are not admit-all's are the policy's, in shadow mode too. There, admit-all's are those of the real cluster.
type Tally struct {
	Hour cluster.Millis `json:"hour"` // the start of the hour; with Type, the key
	Type string         `json:"type"`

	Arrivals         int64   `json:"arrivals"`
	Refused          int64   `json:"refused"`
	NoRoom           int64   `json:"no_room"`
	TooLarge         int64   `json:"too_large"`
	AdmitAllRejected int64   `json:"admit_all_rejected"`
	Imported         int64   `json:"imported"` // arrivals in an imported trace, which count for forecasts alone
	Revenue          float64 `json:"revenue"`
	AdmitAllRevenue  float64 `json:"admit_all_revenue"`
	Forecast         float64 `json:"forecast"` // arrivals, as expected when the hour began; below 0 for none
	Evicted          int64   `json:"evicted"`
	AdmitAllEvicted  int64   `json:"admit_all_evicted"`
	// PlacementGain is what admitting all that fits, with the policy's placement, earned over AdmitAllRevenue.
	PlacementGain float64 `json:"placement_gain"`
	Reported      int64   `json:"reported"`              // arrivals in shadow mode whose real outcome is known
	LastReason    string  `json:"last_reason,omitempty"` // of the policy's latest rejection in the hour
}

// Scope says what keeps an account.
type Scope string

// The scopes.
const (
	Terms       Scope = "terms"        // what has been counted against the terms of a type or a customer
	ShadowTerms Scope = "shadow terms" // likewise, of what the policy would have done in shadow mode
	Queue       Scope = "queue"        // what the queue has reserved or learned
	History     Scope = "history"      // what is needed to read the tallies
)

// Account is a piece of state that outlasts a restart.
type Account struct {
	Scope Scope // with Key, the key
	Key   string
	State []byte // JSON, with a version of its own
}

// Head is the ledger's latest state, and is rewritten by each commit that changes anything.
type Head struct {
	Position int64          `json:"position"`
	At       cluster.Millis `json:"at"`
	LastNode string         `json:"last_node,omitempty"` // where round robin goes on from
	// Configured identifies the policy that the service was last started with.
	Configured string `json:"configured,omitempty"`
	Shadow     bool   `json:"shadow,omitempty"`
	// Mirrored is true if the requests are another scheduler's.
	Mirrored bool `json:"mirrored,omitempty"`
	// Evictions is the number of the latest eviction.
	Evictions int64 `json:"evictions,omitempty"`
	// Files identifies the cluster file and the policy that the leader runs.
	Files string `json:"files,omitempty"`
	// ReconciledAsOf is the time of the latest list of VMs that has been applied.
	ReconciledAsOf cluster.Millis `json:"reconciled_as_of,omitempty"`
	// The tallies cover the arrivals up to TalliedPosition, the revenue up to TalliedAt, and so many evictions.
	TalliedPosition  int64          `json:"tallied_position"`
	TalliedAt        cluster.Millis `json:"tallied_at"`
	TalliedEvictions int64          `json:"tallied_evictions,omitempty"`
}

// Batch is the changes of one commit. They are stored all or none.
// No key comes twice in a batch.
type Batch struct {
	Head *Head // nil in a batch that changes nothing

	Arrived []*Request // new rows
	Changed []*Request // rows of earlier batches, by Position

	Nodes           []Node // each replaces the one with its key
	DroppedNodes    []string
	Policies        []Policy
	Switches        []Switch
	Events          []Event // each replaces the one with its key
	DroppedEvents   []string
	Tallies         []Tally
	Accounts        []Account // each replaces the one with its key
	DroppedAccounts []Account // only their keys count
}

// Snapshot is what a leader starts from. Its size follows the live requests.
type Snapshot struct {
	Head Head
	// Held has the requests whose HeldUntil is after Head.At, by Position.
	Held     []*Request
	Nodes    []Node // by Added, then by Name
	Events   []Event
	Accounts []Account
	// Switch is the latest, and Policy the version that it names. Both are nil in a new ledger.
	Switch *Switch
	Policy *Policy
	// LastVersion is the highest version of a policy so far.
	LastVersion int64
}

// Filter selects requests. A field that is zero selects all.
type Filter struct {
	Status               Status
	Type, Customer, Node string
	Text                 string         // a part of the id, the job's name or the user's
	Since, Until         cluster.Millis // Since <= Arrival < Until
	// These let Type and Customer match in any letter case. SQLite knows the cases of A to Z alone.
	AnyCaseType, AnyCaseCustomer bool
	// After and Before bound Position, and are themselves left out.
	After, Before *int64
	NewestFirst   bool // else oldest first, by Position
	Limit         int
}
