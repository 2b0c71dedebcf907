package ingest_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/ingest"
	"github.com/usher/usher/internal/numeric"
)

const billing = `Billing export March;;;;;;;
;;;;;;;
VM ID;Customer;Plan;vCPUs;RAM (GB);Created;Deleted;Amount billed
long;A;S;1;2;01.01.1990 00:00;05.01.1990 04:00;2,00 €
rounded;A;S;1;2;01.01.1990 00:00;01.01.1990 00:15;0,01 €
nothing;A;S;1;2;01.01.1990 00:00;01.01.1990 00:15;- €
brief;B;S;1;2;01.01.1990 00:00;01.01.1990 00:00;0,02 €
running;B;S;1;2;05.01.1990 03:59;;0,01 €
discount;C;S;1;2;01.01.1990 00:00;01.01.1990 10:00;0,10 €
alone;C;L;8;32;04.01.1990 18:00;;5,00 €
;Summe;;;;;;7,14 €
`

func TestTheMapThatIsOfferedReadsABillingExport(t *testing.T) {
	const offered = "arrival=Created,end=Deleted,cpu=vCPUs,memory=RAM (GB),total_price=Amount billed,type=Plan,id=VM ID"
	tell(t, []story{
		{name: "on a cluster", cluster: smallCluster, text: billing, fault: []string{`f:3: missing columns "arrival", "lifetime", "id", "cpu", "memory"`, "--map '" + offered + "'"}},
		{name: "alone", text: billing, fault: []string{"--map '" + offered + "'"}},
		{
			name: "read", text: billing, opts: mapped(offered), says: []string{"totals: 1", "1 of 7 requests paid an unusual rate", "GB is read as GiB", "--timezone"},
			want: `id,arrival,lifetime,type,price_per_hour,cpu,memory,customer
long,631152000,360000,S,0.02,1,2,A
rounded,631152000,900,S,0.02,1,2,A
nothing,631152000,900,S,0.02,1,2,A
brief,631152000,0,S,0.02,1,2,B
discount,631152000,36000,S,0.02,1,2,C
alone,631476000,315360000,L,0.5,8,32,C
running,631511940,315360000,S,0.02,1,2,B
`,
		},
	})
}

func TestAPriceIsNotTakenForHourlyAgainstItsHeading(t *testing.T) {
	file := func(heading, price string) string {
		return "id,arrival,lifetime,cpu," + heading + "\na,0,7200,1," + price + "\n"
	}
	priced := func(price string) string {
		return "id,arrival,lifetime,type,price_per_hour,cpu\na,0,7200,1cpu," + price + ",1\n"
	}
	tell(t, []story{
		{name: "a sum", text: file("Amount billed", "3"), opts: mapped("price_per_hour=Amount billed"), fault: []string{"--map 'total_price=Amount billed'", "Amount billed:h"}},
		{name: "a rate after all", text: file("Amount billed", "3"), opts: mapped("price_per_hour=Amount billed:h"), want: priced("3")},
		{name: "a sum for each hour", text: file("Total per hour", "3"), opts: mapped("price_per_hour=Total per hour"), want: priced("3")},
		{name: "either", text: file("Cost", "3"), opts: mapped("price_per_hour=Cost"), want: priced("3"), says: []string{"total_price=Cost"}},
		{name: "by its own name", text: file("Total price", "3"), want: priced("1.5")},
		{name: "monthly", text: file("MonthlyPrice", "73"), opts: mapped("price_per_hour=MonthlyPrice"), want: priced("0.1"), says: []string{"730 hours"}},
		{name: "in French", text: file("Prix mensuel", "73"), opts: mapped("price_per_hour=Prix mensuel"), want: priced("0.1")},
		{name: "a French sum", text: file("Montant HT", "3"), opts: mapped("price_per_hour=Montant HT"), fault: []string{"total_price=Montant HT"}},
		{name: "in any other language", text: file("Cena", "3"), opts: mapped("price_per_hour=Cena"), want: priced("3"), says: []string{"price_per_hour=Cena:month"}},
		{name: "in cents", text: file("amount_cents", "300"), opts: mapped("total_price=amount_cents"), want: priced("150"), says: []string{"revenue is in cents"}},
		{name: "in brackets", text: file("Price (EUR per month)", "73"), opts: mapped("price_per_hour=Price"), want: priced("0.1")},
		{name: "in the cell", text: file("price_per_hour", "$73/mo"), want: priced("0.1")},
		{name: "both", text: file("Cost", "3"), opts: mapped("price_per_hour=Cost,total_price=Cost"), fault: []string{"keep one"}},
		{name: "ignored", text: file("Betrag", "3 €"), want: "id,arrival,lifetime,type,cpu\na,0,7200,1cpu,1\n", says: []string{"--map total_price=Betrag"}},
	})
}

// billed returns a bill of VMs with lifetimes from a minute to days, and all that it comes to.
func billed(charge func(hours float64, customer int) float64) (text string, total float64) {
	var rows strings.Builder
	random := numeric.Seed(1).Random()
	for i := range 3000 {
		seconds := math.Round(60 * math.Exp(8*random.Float64()))
		sum := math.Round(100*charge(seconds/3600, i%5)) / 100
		fmt.Fprintf(&rows, "r%d,%d,%.0f,vm,%.2f,%d,c%d\n", i, 60*i, seconds, sum, 1+i/2990*i, i%5) // the last few have sizes of their own
		total += sum
	}
	return "id,arrival,lifetime,type,total_price,cpu,customer\n" + rows.String(), total
}

func TestAPriceFromABillShowsNoLifetime(t *testing.T) {
	for name, charge := range map[string]func(hours float64) float64{
		"by the started hour":      func(hours float64) float64 { return 0.4 * math.Ceil(hours) },
		"by the started 20 min":    func(hours float64) float64 { return 0.4 * math.Ceil(3*hours) / 3 },
		"a minimum charge":         func(hours float64) float64 { return max(0.4*hours, 0.25) },
		"a fee for each":           func(hours float64) float64 { return 0.4*hours + 1 },
		"a cap":                    func(hours float64) float64 { return min(0.4*hours, 12) },
		"the first minutes free":   func(hours float64) float64 { return 0.4 * hours * float64(min(int(hours*6), 1)) },
		"a discount for long ones": func(hours float64) float64 { return hours * (0.4 - 0.1*float64(min(int(hours/8), 1))) },
	} {
		text, _ := billed(func(hours float64, _ int) float64 { return charge(hours) })
		trace, _ := mustRead(t, text, "", ingest.Options{})
		for _, row := range trace.Rows[:2990] {
			if price := row.Request.PricePerHour; price != trace.Rows[0].Request.PricePerHour || price < 0.3 || price > 0.6 {
				t.Errorf("%s: %s, of %d ms, has the price %v, and the first %v", name, row.ID, row.Lifetime, price, trace.Rows[0].Request.PricePerHour)
				break
			}
		}
	}
}

func TestADiscountAndTheRevenueSurviveHourlyBilling(t *testing.T) {
	text, total := billed(func(hours float64, customer int) float64 {
		return math.Ceil(hours) * []float64{0.4, 0.4, 0.4, 0.4, 0.2}[customer]
	})
	trace, _ := mustRead(t, text, "", ingest.Options{})
	revenue, list := 0.0, trace.Rows[0].Request.PricePerHour
	for i, row := range trace.Rows {
		revenue += row.Request.PricePerHour * row.Lifetime.Hours()
		if want := []float64{list, list, list, list, list / 2}[i%5]; math.Abs(row.Request.PricePerHour/want-1) > 0.001 {
			t.Fatalf("%s has the price %v, want %v", row.ID, row.Request.PricePerHour, want)
		}
	}
	if math.Abs(revenue/total-1) > 0.005 {
		t.Errorf("the prices earn %v of a bill of %v", revenue, total)
	}
}

func TestCreditsAreSkippedAndCounted(t *testing.T) {
	text := "id;arrival;lifetime;cpu;total_price\na;0;7200;1;3,00 €\n"
	text += "a;;;;" + strings.Join([]string{"-1,00 €", "€ -1,00", "(1,00)", "1,00-", "−1", "1,00 CR", "-0.5"}, "\na;;;;")
	tell(t, []story{{name: "each spelling", text: text, want: "id,arrival,lifetime,type,price_per_hour,cpu\na,0,7200,1cpu,1.5,1\n", says: []string{"credit: 7"}}})
}

func TestARareSizeDoesNotShowHowLongItsRequestsRan(t *testing.T) {
	var rows strings.Builder
	random := numeric.Seed(1).Random()
	for i := range 2000 { // 400 sizes at one price, with a fee that weighs on the brief requests
		seconds := []float64{300, 7000}[random.IntN(2)] * (1 + random.Float64()/2)
		fmt.Fprintf(&rows, "r%d,%d,%.0f,%.2f,%d\n", i, 60*i, seconds, 0.3+0.4*seconds/3600, 1+random.IntN(400))
	}
	trace, _ := mustRead(t, "id,arrival,lifetime,total_price,cpu\n"+rows.String(), "", ingest.Options{})
	for _, row := range trace.Rows {
		if price := row.Request.PricePerHour; math.Abs(price/0.637-1) > 0.12 { // the whole bill over all the hours
			t.Fatalf("%s, of %d ms, has the price %v", row.ID, row.Lifetime, price)
		}
	}
}

func TestOldVMsThatAreBilledForTheMonthAloneKeepTheListPrice(t *testing.T) {
	var rows strings.Builder
	for i := range 40 {
		fmt.Fprintf(&rows, "old%d,%d,%d,%.2f,1\n", i, february-(30+8*i)*day, (31+8*i)*day+i*3600, 0.1*float64(24+i))
		if i < 25 {
			fmt.Fprintf(&rows, "new%d,%d,%d,%.2f,1\n", i, february+i*day, (1+i)*3600, 0.1*float64(1+i))
		}
	}
	trace, _ := mustRead(t, "id,arrival,lifetime,total_price,cpu\n"+rows.String(), "", ingest.Options{})
	if i := slices.IndexFunc(trace.Rows, func(row workload.Row) bool { return row.Request.PricePerHour != 0.1 }); i >= 0 {
		t.Errorf("got %+v", trace.Rows[i])
	}
}
