package balance

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/usher/usher/internal/seating/loadindex"
)

func fixture(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// exercise runs a command that is bound by the disk, of which b's is three times slower than a's.
func exercise(b *Balancer, runs int) (last Choice) {
	for i := range runs {
		nowSec := 1000 * float64(i)
		b.Report(nowSec, "a", idle(2, 100))
		b.Report(nowSec, "b", idle(2, 150))
		last = peek(b, nowSec, Job{Command: "copy"}, two)
		seconds := 5 + 10*float64(i%2)
		b.Finished(nowSec+seconds, b.Choose(nowSec, Job{Command: "copy"}, two[i%2:][:1]).ID, Outcome{Seconds: seconds, CPUSeconds: 0.1, DiskBytes: 1e9})
	}
	return last
}

func TestWhatIsLearnedSurvivesARestart(t *testing.T) {
	trained := New(1)
	exercise(trained, 60)
	for name, data := range map[string][]byte{"today's": trained.Save(), "version 1": fixture(t)} {
		b, err := Load(data, 2)
		if err != nil {
			t.Fatal(err)
		}
		if name == "today's" && !bytes.Equal(b.Save(), data) {
			t.Error("saving again changed the model")
		}
		c := exercise(b, 1).Candidates
		if ratio := c[1].Index / c[0].Index; ratio < 2.5 || ratio > 3.5 || b.index.Profile("copy").Shares[loadindex.Disk] < 0.6 {
			t.Errorf("%s: b's index is %.2f times a's, want about 3; profile %+v", name, ratio, b.index.Profile("copy"))
		}
	}
}

func TestLoadTellsDamagedFromNewer(t *testing.T) {
	good := string(fixture(t))
	for data, want := range map[string]error{
		"": ErrDamaged, "null": ErrDamaged, `{"version":1}`: ErrDamaged, good[:len(good)/2]: ErrDamaged,
		strings.Replace(good, `"weights":[`, `"weights":[0,`, 1):    ErrDamaged,
		strings.Replace(good, `"threads":1`, `"threads":0`, 1):      ErrDamaged,
		strings.Replace(good, `"hosts":{`, `"hosts":{"x":null,`, 1): ErrDamaged,
		good + strings.Repeat(" ", MaxModelBytes):                   ErrDamaged,
		`{"index":"of another kind","version":2}`:                   ErrNewer,
	} {
		if _, err := Load([]byte(data), 1); !errors.Is(err, want) {
			t.Errorf("%.50q: %v, want %v", data, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(fixture(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := Load(data, 1)
		if err != nil {
			return
		}
		if c := exercise(b, 3).Candidates; !(c[0].Probability+c[1].Probability > 0.999) {
			t.Errorf("candidates %+v", c)
		}
	})
}
