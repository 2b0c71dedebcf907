package balance

import (
	"regexp"
	"strings"
	"testing"
)

func TestCommandKeyJoinsRunsOfOneCommand(t *testing.T) {
	groups := [][]string{
		{"make test", "/usr/bin/make test"},
		{"make clean"},
		{"make -j4 test", "make -j16 test"},
		{"cc -c src/a1.c -o x.o", "cc -c lib/a2.c -o y.o"},
		{"python3 train.py --token=abc", "python3 train.py --token=xyz"},
		{"python3 plot.py"},
		{"sleep 10", "sleep 25.5"},
		{"sleep 1000"},
		{"sh|-c|make test"},
		{"sh|-c|tar cf x.tar ."},
	}
	seen := map[string]string{}
	for _, group := range groups {
		for _, line := range group {
			argv := strings.Fields(line)
			if strings.Contains(line, "|") {
				argv = strings.Split(line, "|")
			}
			key := CommandKey(argv)
			if first, known := seen[key]; known != (line != group[0]) || known && first != group[0] {
				t.Errorf("%q has key %s, which was first seen for %q", line, key, first)
			}
			seen[key] = group[0]
		}
	}
}

func TestCommandKeyKeepsNoArgument(t *testing.T) {
	for _, argv := range [][]string{
		nil, {""}, {"curl", "-u", "me:hunter2", "https://hunter2@example.com"}, {"curl --password hunter2"},
		{"TOKEN=hunter2", "curl"}, {"TOKEN='my hunter2' curl"},
	} {
		if key := CommandKey(argv); !regexp.MustCompile(`^(curl)?#[0-9a-f]{4}$`).MatchString(key) {
			t.Errorf("%q has key %q", argv, key)
		}
	}
}
