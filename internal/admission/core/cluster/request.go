package cluster

import "encoding/binary"

const (
	// MaxCount bounds the copies of one request, over all its sets.
	MaxCount = 1_000_000
	// MaxSets bounds the sets of one request.
	MaxSets = 64
	// ByNode is the Spread that gives each copy a node of its own.
	ByNode = "node"
)

// Request is all that a policy may see at arrival; the true lifetime is not here.
// It is never changed once made, so requests may share their parts.
//
// A request is one or more sets of copies, which start together or not at all. Most have one set, which Demand,
// PricePerHour, Count and Selector describe. One with several lists them in Sets, and those fields then describe
// its average copy. So sums over a request come out right without a look at Sets, which only placement needs.
type Request struct {
	Type     *Name // never nil
	Customer *Name // nil when unknown
	// User is who in the customer asked, and JobName what they call the work. They help to predict its lifetime.
	User, JobName *Name // nil when unknown
	// Partition and QOS are what a batch scheduler's site calls the queue that it was sent to, and its class of service.
	// They may bear on its priority. Where it may run is up to Selector alone.
	Partition, QOS *Name // nil when unknown

	Demand       Vector  // of each copy
	PricePerHour float64 // of each copy
	Count        int
	Selector     *Selector // nil accepts every node
	Sets         []Set     // nil unless there are several; see Divide

	DeclaredLifetime Millis // 0 when not declared
	Patience         Millis // how long it would wait for room
	// Spread is ByNode or a label, of which no two copies may share a value. It is empty where they may.
	Spread string
	// SpreadGroup extends Spread to all the requests that name the same group. It is nil where there is none.
	SpreadGroup *Name
	// Fastest asks for the nodes with the lowest load index, in place of the policy's placement.
	Fastest bool
	// Evictable lets it be ended early, to make room for a request that is not evictable.
	Evictable bool
	// PriorityTier puts it before all that wait in a lower tier, whatever is learned or paid.
	PriorityTier int32
}

// Set is the copies of a request that have one shape.
type Set struct {
	Demand       Vector
	PricePerHour float64
	Count        int
	Selector     *Selector
}

// Divide makes r a request for those sets, of which there must be at least one.
func (r *Request) Divide(sets []Set) {
	if len(sets) == 1 {
		r.Demand, r.PricePerHour, r.Count, r.Selector, r.Sets = sets[0].Demand, sets[0].PricePerHour, sets[0].Count, sets[0].Selector, nil
		return
	}
	r.Demand, r.PricePerHour, r.Count, r.Selector, r.Sets = make(Vector, len(sets[0].Demand)), 0, 0, nil, sets
	for _, set := range sets {
		r.Count += set.Count
	}
	// Whole parts and remainders are summed apart, since amount × count can overflow.
	// The mean rounds down, so that a request for the whole cluster still fits it in sum.
	copies := Amount(r.Count)
	for j := range r.Demand {
		var remainders Amount
		for _, set := range sets {
			r.Demand[j] += set.Demand[j] / copies * Amount(set.Count)
			remainders += set.Demand[j] % copies * Amount(set.Count)
		}
		r.Demand[j] += remainders / copies
	}
	for _, set := range sets {
		r.PricePerHour += set.PricePerHour * float64(set.Count) / float64(r.Count)
	}
}

// SharesSpreadGroup reports whether two requests must be kept apart.
func (r *Request) SharesSpreadGroup(other *Request) bool {
	return r.SpreadGroup != nil && other.SpreadGroup != nil && r.SpreadGroup.Text == other.SpreadGroup.Text
}

// SetCount returns how many sets r has.
func (r *Request) SetCount() int { return max(len(r.Sets), 1) }

// Set returns the k-th set as a request of its own, which is r itself where it has only one.
func (r *Request) Set(k int) *Request {
	if r.Sets == nil {
		return r
	}
	return r.alone(k)
}

func (r *Request) alone(k int) *Request {
	alone := *r
	alone.Divide(r.Sets[k : k+1])
	return &alone
}

// RevenuePerHour returns what all the copies pay together.
func (r *Request) RevenuePerHour() float64 { return r.PricePerHour * float64(r.Count) }

// ClusterShare returns the largest share of any resource of a cluster that all the copies take.
func (r *Request) ClusterShare(capacity Vector) float64 {
	return r.Demand.LargestShare(capacity) * float64(r.Count)
}

// AppendShape appends all that decides where r fits. Requests that append the same bytes fit the same nodes.
func (r *Request) AppendShape(key []byte) []byte {
	appendText := func(text string) { key = append(binary.AppendUvarint(key, uint64(len(text))), text...) }
	for k := range r.SetCount() {
		set := r.Set(k)
		for _, amount := range set.Demand {
			key = binary.AppendUvarint(key, uint64(amount))
		}
		key = binary.AppendUvarint(key, uint64(set.Count))
		appendText(set.Selector.String())
	}
	appendText(r.Spread)
	if r.SpreadGroup != nil {
		appendText(r.SpreadGroup.Text)
	}
	return key
}
