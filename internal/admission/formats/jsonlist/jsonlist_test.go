package jsonlist_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/usher/usher/internal/admission/formats/jsonlist"
	"github.com/usher/usher/internal/fault"
)

func idsAndLines(text io.Reader) (found string, err error) {
	layout := jsonlist.Layout{Key: "items", MaxObjectMiB: 16}
	err = jsonlist.Each("f", text, layout, func(object *struct{ ID int }, line int) error {
		found += fmt.Sprintf("%d@%d ", object.ID, line)
		return nil
	})
	return found, err
}

func TestAListMayBeBareOrUnderItsKey(t *testing.T) {
	for _, text := range []string{"[{\"id\": 1},\n{\"id\": 2}]", "{\"items\": [{\"id\": 1},\n{\"id\": 2}], \"kind\": 3}", "{\"id\": 1}\n{\"id\": 2}"} {
		if found, err := idsAndLines(strings.NewReader(text)); found != "1@1 2@2 " || err != nil {
			t.Errorf("%s gave %q, %v", text, found, err)
		}
	}
}

// Were the white space scanned again after each byte read, this would take hours.
func TestWhiteSpaceIsReadInLinearTime(t *testing.T) {
	text := `{"items":[` + strings.Repeat("\n", 8<<20) + `{"id": 1}]}`
	if found, err := idsAndLines(iotest.OneByteReader(strings.NewReader(text))); found != "1@8388609 " || err != nil {
		t.Errorf("got %q, %v", found, err)
	}
	if _, err := idsAndLines(strings.NewReader("[" + strings.Repeat(" ", 17<<20))); !fault.IsInput(err) || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("endless white space gave %v", err)
	}
}
