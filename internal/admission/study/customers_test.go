package study_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/study"
)

func TestACustomerInAnotherSpellingIsNoticed(t *testing.T) {
	site := &cluster.Site{Customers: []cluster.Customer{{Name: "speech-lab"}, {Name: "vision"}}}
	for name, want := range map[string]int{"Speech Lab": 1, "speech-lab": 0, "teaching": 0} {
		var names cluster.Names
		names.Intern(name)
		if notices := study.SpellingNotices(site, &names); len(notices) != want {
			t.Errorf("%s gives %q", name, notices)
		}
	}
}
