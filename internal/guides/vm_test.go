package guides

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/samples/vmorders"
)

func TestVMGuide(t *testing.T) { newReader(t).follow("docs/guides/vm-provider.md") }

func TestBillingSampleIsCurrent(t *testing.T) { checkSample(t, "billing.csv", billingSample()) }

func TestVMListSampleIsCurrent(t *testing.T) { checkSample(t, "vms.csv", vmListSample()) }

// vmListSample lists the VMs that still run at the end of the bill, each on the emptiest of eight hosts.
func vmListSample() string {
	_, last := vmorders.Span()
	text, vms, usedCPUs := "VM ID,Host,Status,Customer,Plan,vCPUs,RAM (MB),Price per hour\n", 0, make([]int, 8)
	for o := range vmorders.Draw(numeric.Seed(1).Named("billing").Random(), 1) {
		vms++
		if host := slices.Index(usedCPUs, slices.Min(usedCPUs)); o.End.After(last) {
			usedCPUs[host] += o.CPUs
			text += fmt.Sprintf("vm-%d,hv%02d,ACTIVE,A-%02d,%s,%d,%d,%g\n", vms, host+1, o.Account, o.Name, o.CPUs, o.GiB*1024, o.PricePerHour)
		}
	}
	return text
}

// billingSample makes up three weeks of a small VM cloud's orders, as a spreadsheet in German settings saves them.
func billingSample() string {
	const layout = "02.01.2006 15:04"
	german := message.NewPrinter(language.German)
	_, last := vmorders.Span()

	var text strings.Builder
	text.WriteString("\ufeffBilling export, February 2026;;;;;;;\r\n;;;;;;;\r\nVM ID;Customer;Plan;vCPUs;RAM (GB);Created;Deleted;Amount billed\r\n")
	vms, total := 0, 0.0
	for o := range vmorders.Draw(numeric.Seed(1).Named("billing").Random(), 1) {
		end, deleted := o.End, o.End.Format(layout)
		if end.After(last) {
			end, deleted = last, ""
		}
		billed := math.Round(100*o.PricePerHour*end.Sub(o.At).Hours()) / 100
		vms, total = vms+1, total+billed
		fmt.Fprintf(&text, "vm-%d;A-%02d;%s;%d;%d;%s;%s;%s\r\n",
			vms, o.Account, o.Name, o.CPUs, o.GiB, o.At.Format(layout), deleted, german.Sprintf("%.2f €", billed))
	}
	return text.String() + german.Sprintf("Total;;;;;;;%.2f €\r\n", total)
}
