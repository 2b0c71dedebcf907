package main

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/usher/usher/internal/testrun"
)

func TestBeatsTheNaiveForecastsOnAverage(t *testing.T) {
	testrun.Long(t)
	const data, stride = "../../../shared/data", 7
	if _, err := os.Stat(data + "/nab-cloudwatch"); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the public series are not in ../shared/data")
	}
	scored, err := score(data, all, stride, 24)
	if err != nil {
		t.Fatal(err)
	}
	if lastValue, daily, weekly := ratios(scored); !(max(lastValue, daily, weekly) < 1) {
		t.Errorf("the error is %.2f of the last value's, %.2f of the daily naive's and %.2f of the weekly naive's", lastValue, daily, weekly)
	}
}
