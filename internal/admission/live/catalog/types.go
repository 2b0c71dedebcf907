package catalog

import (
	"slices"
	"sync"

	"github.com/usher/usher/internal/admission/core/cluster"
)

const (
	// otherType stands for each type that finds no free number. Its requests are decided, and keep their own
	// names in the ledger, but they are tallied and learned from together.
	otherType = "other"
	// Unnamed shapes may take only so many of the numbers, lest they crowd out named types.
	maxDerivedTypes = MaxTypes / 2
	// IdleTypeSpan is how long a type may idle, once that many are taken, before it loses its number. A weekly one never does.
	IdleTypeSpan = 8 * cluster.Day
)

// Types gives types the numbers by which the scheduler and the learner keep their state. It is safe for concurrent use.
type Types struct {
	// configured types are those of the cluster file and of a fixed policy. Each gets a number, and keeps it.
	configured map[string]bool

	mutex  sync.Mutex
	slots  []slot // by number
	byText map[string]*cluster.Name
	free   []int
	now    cluster.Millis // to the hour
}

type slot struct {
	name    *cluster.Name // nil while the number is free
	example *cluster.Request
	usedAt  cluster.Millis
}

func newTypes(options Options) *Types {
	table := &Types{configured: map[string]bool{otherType: true}, byText: map[string]*cluster.Name{}}
	for _, kind := range options.Scenario.Types {
		table.configured[kind.Name()] = true
		table.use(MaxTypes, kind.Name(), 0)
	}
	for _, kind := range options.TrainedFor {
		table.configured[kind.Name()] = true
	}
	return table
}

// Use returns the type of that name, or the type "other" if it is new and no number is free.
// It notes that the type was used at that time, or now if that is 0.
func (t *Types) Use(text string, at cluster.Millis) *cluster.Name { return t.use(MaxTypes, text, at) }

// UseImported is Use, but leaves numbers for new types among the orders, however many a trace has.
func (t *Types) UseImported(text string) *cluster.Name { return t.use(maxDerivedTypes, text, 0) }

// Names returns the types that have numbers, by number.
func (t *Types) Names() (names []*cluster.Name) {
	for _, taken := range t.taken() {
		names = append(names, taken.name)
	}
	return names
}

func (t *Types) use(limit int, text string, at cluster.Millis) *cluster.Name {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	text = t.orOtherType(limit, text)
	name := t.byText[text]
	if name == nil {
		name = &cluster.Name{Index: len(t.slots), Text: text}
		if len(t.free) > 0 {
			name.Index, t.free = t.free[0], t.free[1:]
		} else {
			t.slots = append(t.slots, slot{})
		}
		t.byText[text], t.slots[name.Index].name = name, name
	}
	if at == 0 {
		at = t.now
	}
	slot := &t.slots[name.Index]
	slot.usedAt = max(slot.usedAt, at)
	return name
}

// nameWithin returns the name that use would, and adds no type.
func (t *Types) nameWithin(limit int, text string) string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.orOtherType(limit, text)
}

// orOtherType needs the mutex held.
func (t *Types) orOtherType(limit int, text string) string {
	if t.byText[text] == nil && len(t.byText) >= limit && !t.configured[text] {
		return otherType
	}
	return text
}

// noteExample keeps the first request of each type.
func (t *Types) noteExample(r *cluster.Request) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if slot := &t.slots[r.Type.Index]; slot.example == nil && slot.name == r.Type {
		slot.example = r
	}
}

// taken returns the types that have numbers, by number.
func (t *Types) taken() []slot {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(t.slots), func(s slot) bool { return s.name == nil })
}

// PassTo moves the time on, and reports whether numbers are scarce.
func (t *Types) PassTo(now cluster.Millis) (scarce bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.now = now
	return len(t.byText) >= maxDerivedTypes
}

// FreeIdle frees the numbers of the types that have idled, except those to keep, and returns them.
func (t *Types) FreeIdle(keep map[string]bool) (freed []int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for i, s := range t.slots {
		if s.name != nil && t.now-s.usedAt > IdleTypeSpan && !t.configured[s.name.Text] && !keep[s.name.Text] {
			delete(t.byText, s.name.Text)
			t.slots[i], freed = slot{}, append(freed, i)
		}
	}
	t.free = append(t.free, freed...)
	return freed
}
