package remote

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/usher/usher/internal/fault"
)

func TestReadHosts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hosts")
	text := "\ufeff# build machines\r\n\r\n  alpha \t# fast\r:\nme@beta.example\nalpha\n4/gamma\nssh://me@delta:2222"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := ReadHosts(path)
	want := []Host{{Name: "alpha"}, {Name: ":"}, {Name: "me@beta.example"}, {Name: "gamma", Slots: 4}, {Name: "ssh://me@delta:2222"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestDestinations(t *testing.T) {
	for name, want := range map[string]string{
		"a": "a", "me@a:22": "-p 22 me@a", "ssh://a:22": "ssh://a:22", "::1": "::1", "fe80::1%eth0": "fe80::1%eth0",
		"[::1]": "::1", "me@::1": "me@::1", "[::1]:22": "-p 22 ::1", "ssh://me@[::1]:22/": "-p 22 me@::1",
		"me@corp.example@a:22": "-p 22 me@corp.example@a", ":": ":", "me@corp.example@a": "me@corp.example@a",
	} {
		host, err := parseHost(name)
		options, destination := host.arguments()
		if got := strings.Join(append(options, destination), " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestBadHostsFiles(t *testing.T) {
	for text, want := range map[string]string{
		"a\n-oProxyCommand=x":          "hosts:2: \"-oProxyCommand=x\" is not an SSH destination",
		"me@-x":                        "not an SSH destination",
		"ssh -p 22 a":                  "put options in your ssh config",
		"a,b":                          "not an SSH destination",
		"a;id":                         "not an SSH destination",
		"[-x]":                         "not an SSH destination",
		"a:99999":                      "gives a port",
		"0/a":                          "number of jobs",
		"2/a\n3/a":                     "hosts:2: a is listed twice",
		"# none\n":                     "lists no hosts",
		strings.Repeat("a", 1_000_000): "hosts:1: the line is over",
	} {
		if _, err := ParseHosts("hosts", strings.NewReader(text)); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParseHosts(f *testing.F) {
	f.Add("a\n4/me@b # c\r\nssh://d:22\n:\n[::1]:22")
	f.Fuzz(func(t *testing.T, text string) {
		hosts, err := ParseHosts("hosts", strings.NewReader(text))
		if err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		}
		for _, host := range hosts {
			if _, name := host.arguments(); name == "" || name[0] == '-' || strings.ContainsAny(name, " \t\r\n\x00'\"`$;&|<>()") {
				t.Fatalf("%q would reach ssh", name)
			}
		}
	})
}
