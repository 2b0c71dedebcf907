package study

import (
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/spelling"
)

// SpellingNotices names the listed customers that a trace has only in another spelling, so that their rules miss it.
// The site may be nil.
func SpellingNotices(site *cluster.Site, inTrace *cluster.Names) (notices []string) {
	const most = 5
	if site == nil {
		return nil
	}
	listed, unused := map[string]bool{}, map[string]string{}
	for _, c := range site.Customers {
		listed[c.Name] = true
		if inTrace.Find(c.Name) == nil {
			unused[spelling.Fold(c.Name)] = c.Name
		}
	}
	for _, name := range inTrace.All() {
		if own, found := unused[spelling.Fold(name.Text)]; found && !listed[name.Text] && len(notices) < most {
			notices = append(notices, fmt.Sprintf("notice: the share, quota and limits of customer %s do not apply to the trace's %s; spell them alike",
				spelling.Quote(own), spelling.Quote(name.Text)))
		}
	}
	return notices
}
