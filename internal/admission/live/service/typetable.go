package service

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
	// Once that many are taken, a type loses its number after idling for idleTypeSpan, which a weekly one never does.
	idleTypeSpan = 8 * cluster.Day
)

// A typeTable gives types the numbers by which the engine and the learner keep their state. It is safe for concurrent use.
type typeTable struct {
	// configured types are those of the cluster file and of a fixed policy. Each gets a number, and keeps it.
	configured map[string]bool

	mutex  sync.Mutex
	slots  []typeSlot // by number
	byText map[string]*cluster.Name
	free   []int
	now    cluster.Millis // to the hour
}

type typeSlot struct {
	name    *cluster.Name // nil while the number is free
	example *cluster.Request
	usedAt  cluster.Millis
}

func newTypeTable(options *Options) *typeTable {
	table := &typeTable{configured: map[string]bool{otherType: true}, byText: map[string]*cluster.Name{}}
	for _, kind := range options.Scenario.Types {
		table.configured[kind.Name()] = true
		table.use(MaxTypes, kind.Name(), 0)
	}
	if options.Policy != nil {
		for _, kind := range options.Policy.Scenario.Types {
			table.configured[kind.Name()] = true
		}
	}
	return table
}

// use returns the type of that name, or otherType if it is new and limit numbers are taken.
// It notes that the type was used at that time, or now if that is 0.
func (t *typeTable) use(limit int, text string, at cluster.Millis) *cluster.Name {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	text = t.orOtherType(limit, text)
	name := t.byText[text]
	if name == nil {
		name = &cluster.Name{Index: len(t.slots), Text: text}
		if len(t.free) > 0 {
			name.Index, t.free = t.free[0], t.free[1:]
		} else {
			t.slots = append(t.slots, typeSlot{})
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
func (t *typeTable) nameWithin(limit int, text string) string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.orOtherType(limit, text)
}

// orOtherType needs the mutex held.
func (t *typeTable) orOtherType(limit int, text string) string {
	if t.byText[text] == nil && len(t.byText) >= limit && !t.configured[text] {
		return otherType
	}
	return text
}

// noteExample keeps the first request of each type.
func (t *typeTable) noteExample(r *cluster.Request) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if slot := &t.slots[r.Type.Index]; slot.example == nil && slot.name == r.Type {
		slot.example = r
	}
}

// taken returns the types that have numbers, by number.
func (t *typeTable) taken() []typeSlot {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(t.slots), func(slot typeSlot) bool { return slot.name == nil })
}

// passTo moves the time on, and reports whether numbers are scarce.
func (t *typeTable) passTo(now cluster.Millis) (scarce bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.now = now
	return len(t.byText) >= maxDerivedTypes
}

// freeIdle frees the numbers of the types that have idled, except those to keep, and returns them.
func (t *typeTable) freeIdle(keep map[string]bool) (freed []int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for i, slot := range t.slots {
		if slot.name != nil && t.now-slot.usedAt > idleTypeSpan && !t.configured[slot.name.Text] && !keep[slot.name.Text] {
			delete(t.byText, slot.name.Text)
			t.slots[i], freed = typeSlot{}, append(freed, i)
		}
	}
	t.free = append(t.free, freed...)
	return freed
}

// freeIdleTypes makes room for new types. It runs as an hour begins, when the tallies of the last one are in the batch.
func (t *term) freeIdleTypes() {
	scarce := t.catalog.types.passTo(t.now)
	if !scarce || !t.Leading() { // until it leads, it does not have all the live requests
		return
	}
	keep := map[string]bool{}
	for _, e := range t.live {
		keep[e.Type] = true
	}
	for tally := range t.tallies.all {
		keep[tally.Type] = keep[tally.Type] || tally.running != [2]int{}
	}
	for _, event := range t.events {
		keep[event.Type] = keep[event.Type] || event.To > t.now
	}
	freed := t.catalog.types.freeIdle(keep)
	for _, number := range freed {
		if number < len(t.tallies.byType) {
			t.tallies.byType[number] = nil
		}
	}
	if len(freed) > 0 {
		t.install(t.policy) // a bound policy knows types by number
	}
}
