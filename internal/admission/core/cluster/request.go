package cluster

// MaxCount bounds the copies of one request.
const MaxCount = 1_000_000

// Request is all that a policy may see at arrival; the true lifetime is not here.
// It is never changed once made, so requests may share their parts.
type Request struct {
	Type     *Name // never nil
	Customer *Name // nil when unknown
	// Demand and PricePerHour are per copy. The Count copies run all or none.
	Demand           Vector
	PricePerHour     float64
	Count            int
	DeclaredLifetime Millis    // 0 when not declared
	Patience         Millis    // how long it would wait for room
	Selector         *Selector // nil accepts every node
}

// RevenuePerHour returns what all the copies pay together.
func (r *Request) RevenuePerHour() float64 { return r.PricePerHour * float64(r.Count) }

// Name is the name of a type or a customer, numbered so that hot paths need no map.
type Name struct {
	Index int
	Text  string
}

// Names numbers names in order of first sight. Its zero value is ready to use.
type Names struct {
	byText map[string]*Name
	all    []*Name
}

// Intern returns the one Name with that text, adding it when it is new.
func (n *Names) Intern(text string) *Name {
	name := n.byText[text]
	if name == nil {
		if n.byText == nil {
			n.byText = map[string]*Name{}
		}
		name = &Name{Index: len(n.all), Text: text}
		n.byText[text], n.all = name, append(n.all, name)
	}
	return name
}

// Find returns the Name with that text, or nil.
func (n *Names) Find(text string) *Name { return n.byText[text] }

// All returns the names by index.
func (n *Names) All() []*Name { return n.all }
