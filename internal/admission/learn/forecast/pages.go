package forecast

import (
	"iter"
	"slices"
)

const pageLen = 512

// pages is a long list that is cheap to copy: a copy shares its pages, and the original
// duplicates a page before it next writes there. Items keep their numbers as the front is dropped.
type pages[T any] struct {
	list       []*page[T]
	first, end int // the numbers of the items held
	copies     int
}

type page[T any] struct {
	items  [pageLen]T
	copies int // of the list when the page was made; if there have been more, it is shared
}

func (p *pages[T]) len() int { return p.end - p.first }

func (p *pages[T]) get(number int) T {
	return p.list[number/pageLen-p.first/pageLen].items[number%pageLen]
}

// edit returns an item to write to.
func (p *pages[T]) edit(number int) *T {
	slot := &p.list[number/pageLen-p.first/pageLen]
	if (*slot).copies != p.copies {
		*slot = &page[T]{(*slot).items, p.copies}
	}
	return &(*slot).items[number%pageLen]
}

func (p *pages[T]) push(item T) {
	if p.end%pageLen == 0 {
		p.list = append(p.list, &page[T]{copies: p.copies})
	}
	*p.edit(p.end) = item
	p.end++
}

func (p *pages[T]) dropFirst() {
	if p.first++; p.first%pageLen == 0 {
		p.list[0], p.list = nil, p.list[1:]
	}
}

// frozen returns the items as they are now, to read on any goroutine.
func (p *pages[T]) frozen() iter.Seq[T] {
	view := *p
	view.list = slices.Clone(p.list)
	p.copies++
	return func(yield func(T) bool) {
		for number := view.first; number < view.end; number++ {
			if !yield(view.get(number)) {
				return
			}
		}
	}
}
