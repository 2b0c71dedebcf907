package cluster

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
