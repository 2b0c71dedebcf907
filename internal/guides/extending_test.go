package guides

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/usher/usher/internal/testrun"
)

// An extension is a section of the guide, with what a reader would add to its sample.
type extension struct {
	heading, folder string
	imports         string // those that start with a slash are under internal
	// The list gets the section's second block of Go, or else the entry.
	list, entry string
}

var extensions = []extension{
	{"An admission policy", "admission/core/policy", "errors fmt /admission/core/cluster /admission/core/place", "[]Kind", ""},
	{
		"A training method", "admission/learn/train",
		"context /admission/core/policy /admission/core/workload /admission/learn/train/setup", "[]Method", "guessMethod",
	},
	{"A placement rule", "admission/core/place", "/admission/core/cluster", "[]definition", ""},
	{"A queue's order", "admission/core/queue", "/admission/core/cluster", "[]Discipline", "Narrowest"},
	{"A placement filter", "admission/core/place", "/admission/core/cluster", "[]constraint", "crowdConstraint"},
	{
		"A trace format", "admission/formats/ingest/plain",
		"bytes cmp strings /admission/formats/ingest/reading /delimited /admission/formats/units", "[]reading.Format", "Format",
	},
	{"A load signal", "seating/hostload", "", "[]extraSignal", "swapUsed"},
}

// source makes a file of the section's sample.
func (e extension) source(guide string) (text []byte) {
	const module = "github.com/usher/usher/internal"
	text = fmt.Appendf(text, "package %s\n", path.Base(e.folder))
	for name := range strings.FieldsSeq(e.imports) {
		if strings.HasPrefix(name, "/") {
			name = module + name
		}
		text = fmt.Appendf(text, "import %q\n", name)
	}
	_, section, _ := strings.Cut(guide, "\n## "+e.heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	blocks, entry := blocksOf(section), e.entry
	if entry == "" {
		entry = strings.TrimSpace(blocks[1].text)
	}
	return fmt.Appendf(text, "%s\nvar _ = %s{%s}\n", blocks[0].text, e.list, entry)
}

// The tests of the command line run the first two samples as well.
func TestTheSamplesOfTheExtendingGuideCompile(t *testing.T) {
	testrun.Long(t)
	r := &reader{t: t}
	guide, err := os.ReadFile(root + "/docs/guides/extending.md")
	r.must(err)
	internal, err := filepath.Abs("..")
	r.must(err)
	scratch, added := t.TempDir(), map[string]string{}
	args := []string{"build", "-overlay", filepath.Join(scratch, "overlay.json")}
	for i, e := range extensions {
		name := fmt.Sprintf("sample%d.go", i)
		r.must(os.WriteFile(filepath.Join(scratch, name), e.source(string(guide)), 0o600))
		added[filepath.Join(internal, e.folder, name)] = filepath.Join(scratch, name)
		args = append(args, filepath.Join(internal, e.folder))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": added})
	r.must(err)
	r.must(os.WriteFile(filepath.Join(scratch, "overlay.json"), overlay, 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
