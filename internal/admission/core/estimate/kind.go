package estimate

import (
	"hash/fnv"
	"maps"
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
)

// longest bounds every span of time here, so that sums of them cannot overflow.
const longest = 3650 * cluster.Day

// A kind is what alike requests share: their predicted lifetime, the nodes that they can use, and their place in the order.
type kind struct {
	request *cluster.Request // any one of them
	waiting int
	total   []float64 // the demand of all its copies, by resource
	share   float64   // the largest of any resource of the cluster
	party   uint8     // a hash of its customer and user
	scope   *scope    // nil until it is needed

	lifetime lifetime.Distribution
	// These are in seconds. Nine in ten end within long.
	median, mean, long float64
	// traits are as of the same prediction, which was made after so many ends; -1 before the first.
	traits      traits
	predictedAt int64
}

type kindKey struct {
	traits       lifetime.Traits
	shape        string
	declared     cluster.Millis
	pricePerHour float64
}

func (e *Estimator) kindOf(r *cluster.Request) *kind {
	key := kindKey{lifetime.TraitsOf(r), string(r.AppendShape(nil)), r.DeclaredLifetime, r.PricePerHour}
	if k := e.kinds[key]; k != nil {
		return k
	}
	const spare = 4 * mostRunning
	if len(e.kinds) > 2*len(e.waiting)+spare {
		maps.DeleteFunc(e.kinds, func(_ kindKey, k *kind) bool { return k.waiting == 0 })
	}
	k := &kind{request: r, total: make([]float64, len(r.Demand)), party: partyOf(r), predictedAt: -1}
	for j, amount := range r.Demand {
		k.total[j] = amount.Float() * float64(r.Count)
	}
	e.kinds[key] = k
	return k
}

func partyOf(r *cluster.Request) uint8 {
	hash := fnv.New32a()
	for _, name := range [...]*cluster.Name{r.Customer, r.User} {
		if name != nil {
			hash.Write([]byte(name.Text))
		}
	}
	return uint8(hash.Sum32())
}

// refresh predicts again once enough requests have ended that it is worth a look at all who wait.
func (e *Estimator) refresh(now cluster.Millis, k *kind) {
	const looksPerEnd = 8
	if k.predictedAt < 0 || (e.ends-k.predictedAt)*looksPerEnd > int64(len(e.waiting)+64) {
		e.predict(now, k)
	}
}

func (e *Estimator) predict(now cluster.Millis, k *kind) {
	const tiny = 1e-9 // for a request that needs nothing
	k.lifetime, k.predictedAt = e.scheduler.Predictor().Peek(now, k.request), e.ends
	k.median, k.mean, k.long = seconds(k.lifetime.Quantile(0.5)), seconds(k.lifetime.Mean()), seconds(k.lifetime.Quantile(0.9))
	k.share = min(max(k.request.ClusterShare(e.scheduler.Fleet().TotalCapacity()), tiny), 1)
	k.traits = traitsOf(k)
}

func seconds(span cluster.Millis) float64 {
	return float64(min(span, longest)) / float64(cluster.Second)
}

func millis(sec float64) cluster.Millis {
	return cluster.Millis(math.Round(min(sec*float64(cluster.Second), float64(longest))))
}
