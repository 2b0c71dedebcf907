// Package names has the gate, labels and annotations by which usher and a cluster's users talk,
// and says which pods usher leaves alone.
package names

// Gate is the scheduling gate that holds a pod until usher admits it.
const Gate = "usher/admission"

// A namespace opts in with the label OptIn set to Enabled.
const (
	OptIn   = "usher/admission"
	Enabled = "enabled"
)

// Group is the label that the pods of an all-or-none group share.
const Group = "usher/group"

// Annotations that a pod's owner may set.
const (
	Price     = "usher/price" // per hour
	Type      = "usher/type"
	Lifetime  = "usher/lifetime"
	Patience  = "usher/patience"
	GroupSize = "usher/group-size"
)

// Annotations that usher writes as it pins a pod. The UID tells that pod from one that was copied from it.
const (
	Pinned    = "usher/pinned-to" // the node
	PinnedUID = "usher/pinned-uid"
)
