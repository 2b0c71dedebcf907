package ingest_test

import (
	"testing"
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
discount,631152000,36000,S,0.01,1,2,C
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
