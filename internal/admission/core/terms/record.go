package terms

import "github.com/usher/usher/internal/admission/core/cluster"

// Record is how a promise has fared over all its windows. One without a request does not count.
type Record struct {
	Counts
	Windows    int     `json:"windows"`
	Kept       int     `json:"windows_kept"`
	WorstShare float64 `json:"worst_share"`
}

func (r *Record) add(window Counts, limit float64, judged bool) {
	one := Record{Counts: window}
	if judged && window.Requests > 0 {
		if one.Windows, one.WorstShare = 1, window.Share(); window.within(limit) {
			one.Kept = 1
		}
	}
	r.Merge(one)
}

// Merge counts another record in.
func (r *Record) Merge(other Record) {
	r.Requests += other.Requests
	r.Rejected += other.Rejected
	r.Windows += other.Windows
	r.Kept += other.Kept
	r.WorstShare = max(r.WorstShare, other.WorstShare)
}

// asOneWindow judges all the record's requests together.
func (r Record) asOneWindow(limit float64) Record {
	var whole Record
	whole.add(r.Counts, limit, true)
	return whole
}

func (a *account) recorded() Counts {
	return Counts{a.Requests - a.unrecorded.Requests, a.Rejected - a.unrecorded.Rejected}
}

// Records returns each promise's record, in the order of the terms. A window that is still open
// is judged as it stands.
func (k *Keeper) Records() []Record { return k.RecordsUntil(cluster.Forever) }

// RecordsUntil is Records, but judges only the windows that end by then.
func (k *Keeper) RecordsUntil(end cluster.Millis) []Record {
	records := make([]Record, len(k.accounts))
	for i, a := range k.accounts {
		if k.recordFrom == cluster.Forever {
			records[i] = a.record
			records[i].add(a.recorded(), a.MaxRejectedShare, !a.cut && a.ends <= end)
		}
	}
	return records
}

// RecordFrom leaves a simulation's warm-up out of the records and the penalties. Allowance that
// was saved up in it, or overspent, is written off; a window that it cuts is not judged.
func (k *Keeper) RecordFrom(at cluster.Millis) { k.recordFrom = at }

func (k *Keeper) startRecords() {
	for _, a := range k.accounts {
		a.turn(k.recordFrom, k.calendar)
		allowance := a.allowance()
		a.writtenOff += allowance - min(max(allowance, 0), a.margin())
		a.record, a.unrecorded, a.cut = Record{}, a.Counts, true
	}
	k.totals.Penalties, k.recordFrom = 0, cluster.Forever
}
