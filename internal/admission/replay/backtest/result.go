package backtest

import (
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/terms"
)

// Result compares a policy with admit-all. Its JSON is what `usher backtest --json` prints.
type Result struct {
	Policy   string  `json:"policy"`
	Nodes    int     `json:"nodes"`
	Requests int     `json:"requests"`
	Hours    float64 `json:"hours"`  // from the first arrival to the last
	Priced   bool    `json:"priced"` // if not, revenue means use
	Outcome
	AdmitAllRevenue float64 `json:"admit_all_revenue"`
	AdmitAll        Outcome `json:"admit_all"`
	Gain            Gain    `json:"gain_share"`
	// GainSplit is nil unless the Options ask for it, and the policy is not admit-all.
	GainSplit *GainSplit `json:"gain_split,omitempty"`
	// Recorded is nil unless the trace says where its requests ran.
	Recorded *Recorded `json:"recorded,omitempty"`
	// FCFSWaits are those of first come, first served, where the policy aims at slowdown.
	FCFSWaits *account.Breakdown `json:"fcfs_waits,omitempty"`
	// RecordedWaits are those that the history itself gives, if any.
	RecordedWaits *account.Breakdown `json:"recorded_waits,omitempty"`
	// Site is the site's own scheduler, where that is known, and IsSite says that it is the policy too.
	Site   *Rival `json:"site,omitempty"`
	IsSite bool   `json:"-"`
	// Rivals are there where the policy aims at slowdown, the one with the least first.
	Rivals    []Rival    `json:"rivals,omitempty"`
	Fidelity  *Fidelity  `json:"fidelity,omitempty"`
	Estimates *Estimates `json:"estimates,omitempty"`
	// These are against the Site or else admit-all, where requests wait and the policy is another. The share is of that one's slowdown.
	WaitChangeSec       *Change `json:"wait_change_seconds,omitempty"`
	SlowdownChangeShare *Change `json:"slowdown_change_share,omitempty"`
	// StuckWaits were behind requests that the trace leaves running; OverlongWaits took longer than it lasts.
	StuckWaits    int `json:"-"`
	OverlongWaits int `json:"-"`

	// Types and Customers start with those who ask for the most revenue.
	Types     []Group `json:"types"`
	Customers []Group `json:"customers"`

	// PromiseCosts is for the caller to fill in.
	PromiseCosts *terms.Costs `json:"promise_costs,omitempty"`

	// Versions are the changes that a learning policy made, in order.
	Versions []Version `json:"versions"`

	TooLargeExample *Explanation  `json:"too_large_example,omitempty"`
	Explained       []Explanation `json:"explained"`

	Discipline queue.Discipline `json:"-"`
	Resources  []string         `json:"-"`
	Start      cluster.Millis   `json:"-"` // the first arrival
	Dated      bool             `json:"-"` // Start counts from the Unix epoch
	// IsBaseline is true when the policy is admit-all itself, so that there is nothing to compare.
	IsBaseline bool `json:"-"`
}

// Version is a policy that went live during the replay.
type Version struct {
	Number       int     `json:"version"`
	Hours        float64 `json:"hours"`         // since the first arrival
	FirstRequest string  `json:"first_request"` // the id of the first that it decided
	Why          string  `json:"why"`
}

// maxListedGroups keeps the JSON small where every request has its own customer.
const maxListedGroups = 1000

// Abridged returns a copy whose lists of types and customers are folded to a length fit for JSON.
func (r *Result) Abridged() *Result {
	short := *r
	short.Types, short.Customers = Fold(r.Types, maxListedGroups), Fold(r.Customers, maxListedGroups)
	return &short
}

// Outcome is how one policy did. Shares run from 0 to 1.
type Outcome struct {
	Tally
	terms.Outcome
	RejectedShare map[string]float64 `json:"rejected_share"` // by type
	Utilisation   map[string]float64 `json:"utilisation"`    // by resource, averaged over time
	Stranded      map[string]float64 `json:"stranded"`       // likewise
	// PeakUtilisation is the most that was ever in use of any one resource.
	PeakUtilisation float64 `json:"peak_utilisation"`
	// RefusedResizes counts the times that a running request could not grow.
	RefusedResizes int `json:"refused_resizes,omitempty"`
	// Waits is nil unless some request has patience.
	Waits    *account.Breakdown `json:"waits,omitempty"`
	Timeline Timeline           `json:"-"`
}

// Tally counts requests by verdict, and what the admitted ones paid.
type Tally struct {
	Revenue  float64 `json:"revenue"`
	Admitted int     `json:"admitted"`
	Refused  int     `json:"refused"`
	NoRoom   int     `json:"no_room"`
	TooLarge int     `json:"too_large"`
	// Evicted are among the Admitted, and Evictable counts those of them that could have been.
	Evicted   int `json:"evicted"`
	Evictable int `json:"admitted_evictable,omitempty"`
}

// Rejected returns how many were not admitted, for whatever reason.
func (t *Tally) Rejected() int { return t.Refused + t.NoRoom + t.TooLarge }

// ShareRejected returns Rejected as a share of all the requests.
func (t *Tally) ShareRejected() float64 {
	return ratio(float64(t.Rejected()), float64(t.Admitted+t.Rejected()))
}

// ShareEvicted returns Evicted as a share of the evictable requests that were admitted.
func (t *Tally) ShareEvicted() float64 { return ratio(float64(t.Evicted), float64(t.Evictable)) }

// Add counts other's requests in.
func (t *Tally) Add(other Tally) {
	t.Revenue += other.Revenue
	t.Admitted += other.Admitted
	t.Refused += other.Refused
	t.NoRoom += other.NoRoom
	t.TooLarge += other.TooLarge
	t.Evicted += other.Evicted
	t.Evictable += other.Evictable
}

func tallyOf(tally *account.Tally, row *account.Row) Tally {
	count := func(v cluster.Verdict) int { return int(row.Verdicts[v]) }
	return Tally{
		Revenue: tally.RevenueOf(row, tally.To), Admitted: count(cluster.Admitted), Refused: count(cluster.Refused),
		NoRoom: count(cluster.NoRoom), TooLarge: count(cluster.TooLarge), Evicted: int(row.Evicted), Evictable: int(row.AdmittedEvictable),
	}
}

// Group is the requests of one type or one customer.
type Group struct {
	Name     string `json:"name"` // empty for the requests that name no customer
	Requests int    `json:"requests"`
	// OfferedRevenue is what they would have paid had all been admitted.
	OfferedRevenue float64 `json:"offered_revenue"`
	Tally
	AdmitAll Tally `json:"admit_all"`
	// WaitChangeSec is as the Result's, for the first maxListedGroups.
	WaitChangeSec *Change `json:"wait_change_seconds,omitempty"`
	// Examples has one rejection of each kind, for the types that are rejected most.
	Examples []Explanation `json:"examples,omitempty"`
	// Folded is how many groups this one sums up, if Fold made it.
	Folded int `json:"folded,omitempty"`

	index int // the Name's
}

// Fold returns at most limit groups, of which the last sums up those that do not fit.
func Fold(groups []Group, limit int) []Group {
	if len(groups) <= limit {
		return groups
	}
	var rest Group
	for _, group := range groups[limit-1:] {
		rest.Folded++
		rest.Requests += group.Requests
		rest.OfferedRevenue += group.OfferedRevenue
		rest.Add(group.Tally)
		rest.AdmitAll.Add(group.AdmitAll)
	}
	return append(slices.Clone(groups[:limit-1]), rest)
}
