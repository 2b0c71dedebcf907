package guides

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link         = regexp.MustCompile(`\]\(([^)#\s:]*)(?:#([^)\s]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
	citedTest    = regexp.MustCompile("`((?:Test|Fuzz|Benchmark)[A-Z]\\w*)`")
	declaredTest = regexp.MustCompile(`(?m)^func ((?:Test|Fuzz|Benchmark)\w*)\(`)
)

// pagePaths lists the README and every page under docs.
func pagePaths() []string {
	top, _ := filepath.Glob(root + "/docs/*.md")
	grouped, _ := filepath.Glob(root + "/docs/*/*.md")
	return slices.Concat(top, grouped, []string{root + "/README.md"})
}

// pages returns the manual's prose by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	prose := map[string]string{}
	for _, path := range pagePaths() {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		prose[path] = fence.ReplaceAllString(string(text), "")
	}
	return prose
}

func anchorsOf(prose string) (anchors []string) {
	for _, m := range heading.FindAllStringSubmatch(prose, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return anchors
}

func TestLinksLeadSomewhereAndReachEveryPage(t *testing.T) {
	all, linked := pages(t), map[string]bool{root + "/README.md": true}
	for path, prose := range all {
		for _, m := range link.FindAllStringSubmatch(prose, -1) {
			target, anchor := path, m[2]
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
				linked[target] = true
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(all[target]), anchor) {
				t.Errorf("%s: %s has no heading #%s", path, target, anchor)
			}
		}
	}
	for path := range all {
		if !linked[path] {
			t.Errorf("no page links to %s", path)
		}
	}
}

func TestCitedTestsExist(t *testing.T) {
	declared := map[string]bool{}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, m := range declaredTest.FindAllSubmatch(source, -1) {
			declared[string(m[1])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for path, prose := range pages(t) {
		for _, m := range citedTest.FindAllStringSubmatch(prose, -1) {
			if !declared[m[1]] {
				t.Errorf("%s cites %s, which no package has", path, m[1])
			}
		}
	}
}
