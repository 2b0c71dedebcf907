package policyfile

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/testrun"
)

func TestAnEditorsByteOrderMarkAndLineEndsChangeNothing(t *testing.T) {
	edited, err := Parse("policy.json", []byte("\ufeff"+strings.ReplaceAll(string(fixtureBytes(t, "reserve")), "\n", "\r\n")))
	if err != nil || !reflect.DeepEqual(edited, fixture(t, "reserve")) {
		t.Errorf("got %+v, %v", edited, err)
	}
}

func TestUTF16AsPowerShellRedirectsItChangesNothing(t *testing.T) {
	data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+string(fixtureBytes(t, "reserve")))))
	if edited, err := Parse("policy.json", data); err != nil || !reflect.DeepEqual(edited, fixture(t, "reserve")) {
		t.Errorf("got %+v, %v", edited, err)
	}
}

func TestBadFilesAreNamedForWhatTheyAre(t *testing.T) {
	good := string(fixtureBytes(t, "reserve"))
	edit := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	for _, c := range []struct{ text, want string }{
		{"", "is not a policy file"},
		{tiny, "is not a policy file"},
		{`{"kind": "NodeList", "version": "v1"}`, "is not a policy file"},
		{`{"format": "usher-policy", "version": 3, "kind": {}, "novelty": 1}`, "version 3, .* up to version 2; upgrade"},
		{edit(`"version": 1,`, ""), "lacks its version"},
		{edit(`"rule":`, `"rules":`), "lacks its version, kind or rule"},
		{strings.Split(good, `"rule":`)[0] + `"rule": null}`, "damaged"},
		{edit(`"reserve"`, `"oracle"`), `unknown kind "oracle"`},
		{good[:len(good)/2], `json:\d+: .*damaged \(unexpected end`},
		{good + good, `json:\d+: .*after top-level value`},
		{edit(`"seed"`, `"sead"`), `json:6: .*unknown field "sead"`},
		{edit(`"seed": 1`, `"seed": "one"`), `json:6: .*"seed" cannot be this string`},
		{edit(`"tiers"`, `"tears"`), `unknown field "tears"`},
		{edit(`"prices_per_hour": [`, `"prices_per_hour": [1, `), `damaged \(rule: `},
		{edit(`[4, 8]`, `[4]`), `pool "node": it has 1 amounts for 2 resources`},
		{edit(`[4, 8]`, `[4, -8]`), `"-8" is not an amount`},
		{edit(`"count": 2`, `"count": 0`), `pool "node": its count`},
		{edit(`"name": "dear"`, `"name": "cheap"`), `listed twice`},
	} {
		_, err := Parse("policy.json", []byte(c.text))
		if !fault.IsInput(err) || !regexp.MustCompile(c.want).MatchString(err.Error()) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestAFileBeyondTheLimitIsRefused(t *testing.T) {
	var mebibyte bytes.Buffer
	packer := gzip.NewWriter(&mebibyte)
	_, _ = packer.Write(bytes.Repeat([]byte(" "), 1<<20))
	_ = packer.Close()
	if _, err := Parse("policy.json.gz", bytes.Repeat(mebibyte.Bytes(), 10_000)); !fault.IsInput(err) || !strings.Contains(err.Error(), "128 MiB") {
		t.Error(err)
	}
}

func TestLayoutKeepsEveryValue(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		var want stored
		want.Options.Features = rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune("[]{}\",: \n\\1é"))), 1, 30).Draw(t, "texts")
		amounts := rapid.SliceOfN(rapid.Map(rapid.Int64Range(0, 1e15), func(n int64) cluster.Amount { return cluster.Amount(n) }), 0, 100)
		want.TrainedFor.Pools = []storedPool{{Capacity: amounts.Draw(t, "amounts")}}
		data, _ := layOut(&want)
		var got stored
		if err := json.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%v in\n%s", err, data)
		}
	})
}

// Byte-level fuzzing seldom gets past the JSON, so this changes each number of each fixture in turn.
func TestNoChangedNumberCausesAPanic(t *testing.T) {
	for _, k := range policy.Kinds {
		good := string(fixtureBytes(t, k.Name))
		from, numbers := strings.Index(good, `"trained_for"`), regexp.MustCompile(`[ \[]-?\d[\d.e+-]*`)
		for _, at := range numbers.FindAllStringIndex(good[from:], 150) {
			for _, number := range []string{"0", "-1", "7", "1e300", "9223372036854775807", "null"} {
				text := good[:from+at[0]+1] + number + good[from+at[1]:]
				t.Run(k.Name, func(t *testing.T) { useOrRefuse(t, []byte(text)) })
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, k := range policy.Kinds {
		f.Add(fixtureBytes(f, k.Name))
	}
	f.Fuzz(useOrRefuse)
}

// useOrRefuse does with a file all that the commands do, unless it is refused as bad input.
func useOrRefuse(t *testing.T, data []byte) {
	f, err := Parse("policy.json", data)
	var s *workload.Scenario
	if err == nil {
		f.Rule.Describe(f.Subject())
		s, err = f.Fit(parseScenario(t, tiny))
	}
	if err != nil {
		if !fault.IsInput(err) {
			t.Fatalf("%v is not an input fault", err)
		}
		return
	}
	f.ScenarioNotices(s)
	replay.New(scheduler.Config{Cluster: s.Cluster, Policy: f.Rule.New()}, workload.NewPoisson(s.Types, 1)).Until(10 * cluster.Hour)
}
