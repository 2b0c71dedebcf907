package balance

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"
)

// The binary of commit ca70376 wrote this model, after five jobs.
func TestAModelOfTheFirstReleaseLosesNothing(t *testing.T) {
	data, err := os.ReadFile("testdata/ca70376.json")
	if err != nil {
		t.Fatal(err)
	}
	b, err := Load(data, 1)
	if err != nil {
		t.Fatal(err)
	}
	var then, now any
	if json.Unmarshal(data, &then) != nil || json.Unmarshal(b.Save(), &now) != nil || !hasAllOf(now, then) {
		t.Errorf("it is saved again as %s", b.Save())
	}
}

// hasAllOf compares two JSON values, of which the first may have more fields and another version.
func hasAllOf(now, then any) bool {
	was, isObject := then.(map[string]any)
	if !isObject {
		return reflect.DeepEqual(now, then)
	}
	is, _ := now.(map[string]any)
	for name, value := range was {
		if name != "version" && !hasAllOf(is[name], value) {
			return false
		}
	}
	return true
}
