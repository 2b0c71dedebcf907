package forecast

import (
	"math/rand/v2"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// maxTypes bounds the types with a table of their own; later ones share that of all types.
const maxTypes = 4096

// A declared lifetime maps to this age, the start of a bin, so that "ends just as declared"
// has a bin to itself.
const (
	declaredBin = 14
	declaredAge = 1 << (firstBits + declaredBin - 1)
)

// lifeTables are the observations behind Lifetimes.
type lifeTables struct {
	all      lifeTable
	byType   []lifeTable
	declared lifeTable // of lifetime / declared lifetime × declaredAge
}

func (t *lifeTables) observe(r *cluster.Request, age cluster.Millis, ended bool, weight float64) {
	t.all.observe(age, ended, weight)
	if i := r.Type.Index; i < maxTypes {
		for i >= len(t.byType) {
			t.byType = append(t.byType, lifeTable{})
		}
		t.byType[i].observe(age, ended, weight)
	}
	if r.DeclaredLifetime > 0 {
		t.declared.observe(rescale(age, r.DeclaredLifetime, declaredAge), ended, weight)
	}
}

func rescale(age, from, to cluster.Millis) cluster.Millis {
	return cluster.Millis(min(float64(age)/float64(from)*float64(to), float64(cluster.Forever)))
}

func (t *lifeTables) fade(factor float64) {
	t.all.fade(factor)
	t.declared.fade(factor)
	for i := range t.byType {
		t.byType[i].fade(factor)
	}
}

func (t *lifeTables) clone() *lifeTables {
	return &lifeTables{t.all, slices.Clone(t.byType), t.declared}
}

// Lifetimes estimates how long requests run: from the declared lifetime where there is one,
// else from the type, leaning on all types where the type has been seen little.
type Lifetimes struct {
	all, declared *Survival
	byType        []*Survival
	seenMeans     []cluster.Millis // by type
}

func (t *lifeTables) fit() *Lifetimes {
	l := &Lifetimes{all: t.all.fit(agingPrior)}
	for i := range t.byType {
		l.byType = append(l.byType, t.byType[i].fit(relativeTo(l.all)))
		l.seenMeans = append(l.seenMeans, t.byType[i].seenMean())
	}
	// Until shown otherwise, requests run for as long as they declare.
	l.declared = t.declared.fit(func(bin int, previous float64) float64 {
		switch {
		case bin < declaredBin:
			return 0.1 / declaredAge
		case bin == declaredBin:
			return 100.0 / declaredAge
		default:
			return agingPrior(bin, previous)
		}
	})
	return l
}

// OfType returns the distribution for requests of a type that declare nothing.
func (l *Lifetimes) OfType(name *cluster.Name) *Survival {
	if name.Index < len(l.byType) {
		return l.byType[name.Index]
	}
	return l.all
}

// SeenMean returns a type's mean lifetime by what has been seen of it alone, or 0 while too few have ended to tell.
// OfType guesses at the rest, which suits a simulation, but is nothing to show as a fact.
func (l *Lifetimes) SeenMean(name *cluster.Name) cluster.Millis {
	if name.Index < len(l.seenMeans) {
		return l.seenMeans[name.Index]
	}
	return 0
}

// Draw returns a lifetime for r, given that it is at least age.
func (l *Lifetimes) Draw(r *cluster.Request, age cluster.Millis, random *rand.Rand) cluster.Millis {
	if r.DeclaredLifetime == 0 {
		return l.OfType(r.Type).Draw(age, random)
	}
	drawn := l.declared.Draw(rescale(age, r.DeclaredLifetime, declaredAge), random)
	return max(rescale(drawn, declaredAge, r.DeclaredLifetime), age)
}

// PerDeclaredHour returns the mean lifetime and the mean stay for each hour declared.
func (l *Lifetimes) PerDeclaredHour() (mean, stay float64) {
	const longestOverrun = 16
	meanAge, stayAge := l.declared.Moments(longestOverrun * declaredAge)
	return float64(meanAge) / declaredAge, float64(stayAge) / declaredAge
}
