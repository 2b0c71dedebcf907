// Forecast scores rolling forecasts on public series against the naive ones, and prints
// the tables of docs/results.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/advice/projection"
)

func main() {
	data := flag.String("data", "../shared/data", "the `FOLDER` with nab-cloudwatch and azure-vm")
	tuned := flag.Bool("tuned", false, "score only the series on which constants may be chosen")
	flag.Parse()
	chosen := slices.DeleteFunc(slices.Clone(all), func(s series) bool { return *tuned && !s.tuned })
	for _, ahead := range []int{24, 1} {
		errors, err := score(*data, chosen, 1, ahead)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Fprintf(os.Stdout, "\nUp to %d h ahead:\n\n", ahead)
		printTable(os.Stdout, chosen, errors)
	}
}

func score(data string, chosen []series, stride, ahead int) ([]projection.Errors, error) {
	var errors []projection.Errors
	for _, s := range chosen {
		history, err := s.read(data, s.name)
		if err != nil {
			return nil, err
		}
		rolled, err := history.Roll(context.Background(), projection.WarmUpHours, stride, ahead)
		if err != nil {
			return nil, err
		}
		errors = append(errors, projection.Sum(rolled))
	}
	return errors, nil
}

// ratios returns the mean, over the series, of usher's error over each baseline's.
func ratios(errors []projection.Errors) (lastValue, daily, weekly float64) {
	var overLast, overDaily, overWeekly []float64
	for _, e := range errors {
		overLast, overDaily = append(overLast, e.Usher/e.LastValue), append(overDaily, e.Usher/e.DailyNaive)
		if e.WeeklyHours > 0 {
			overWeekly = append(overWeekly, e.WeeklyUsher/e.WeeklyNaive)
		}
	}
	return stat.Mean(overLast, nil), stat.Mean(overDaily, nil), stat.Mean(overWeekly, nil)
}

func printTable(w io.Writer, chosen []series, errors []projection.Errors) {
	fmt.Fprintln(w, "| Series | usher | Last value | Daily naive | Weekly naive (usher) | Bias |\n| --- | ---: | ---: | ---: | ---: | ---: |")
	var heldOut []projection.Errors
	for i, e := range errors {
		share := func(miss float64) string { return fmt.Sprintf("%.2f%%", 100*miss/e.Actual) }
		baseline := func(miss, ours float64) string {
			if miss < ours {
				return "**" + share(miss) + "**"
			}
			return share(miss)
		}
		name, weekly := chosen[i].name, "too short"
		if chosen[i].tuned {
			name += " (tuned on)"
		} else {
			heldOut = append(heldOut, e)
		}
		if e.WeeklyHours > 0 {
			weekly = baseline(e.WeeklyNaive, e.WeeklyUsher) + " (" + share(e.WeeklyUsher) + ")"
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %+.1f%% |\n", name, share(e.Usher),
			baseline(e.LastValue, e.Usher), baseline(e.DailyNaive, e.Usher), weekly, 100*(e.Forecast/e.Actual-1))
	}
	printRatios(w, "Mean ratio of usher's error to it", errors)
	printRatios(w, "The same, without those tuned on", heldOut)
}

func printRatios(w io.Writer, title string, errors []projection.Errors) {
	if len(errors) > 0 {
		lastValue, daily, weekly := ratios(errors)
		fmt.Fprintf(w, "| %s | | %.2f | %.2f | %.2f | |\n", title, lastValue, daily, weekly)
	}
}
