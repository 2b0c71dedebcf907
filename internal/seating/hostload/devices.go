package hostload

import (
	"bytes"
	"strings"

	"github.com/usher/usher/internal/seating/loadindex"
)

// The speeds, in Mbit/s, that stand in where a link gives none.
const (
	usualLinkMbit = 1000
	loopbackMbit  = 10_000
	bytesPerMbit  = 1e6 / 8
)

const sectorBytes = 512 // in /proc/diskstats, whatever the disk's own

type disk struct{ busyMillis, sectors counter }

// disks are the machine's: a cgroup's jobs wait for them like any others.
type disks struct {
	files  *kernelFiles
	byName map[string]*disk
}

// newDisks leaves out partitions, and devices that stand on memory or on other disks.
func newDisks(files *kernelFiles) disks {
	d := disks{files, map[string]*disk{}}
	for _, name := range files.list("/sys/block") {
		if files.exists("/sys/block/" + name + "/device") {
			d.byName[strings.ReplaceAll(name, "!", "/")] = &disk{}
		}
	}
	return d
}

func (d disks) read(elapsedSec float64, into *reading) error {
	var busiest, sectors float64
	for line := range bytes.Lines(d.files.read("/proc/diskstats")) {
		var name []byte
		for range 3 { // major, minor, name
			name, line = word(line)
		}
		if one := d.byName[string(name)]; one != nil {
			var fields [10]float64
			numbers(line, fields[:])
			sectors += one.sectors.rate(fields[2]+fields[6], elapsedSec)
			busiest = max(busiest, one.busyMillis.rate(fields[9], elapsedSec)/1000)
		}
	}
	into.signals[loadindex.DiskBusy], into.diskBytesPerSec = clampShare(busiest), sectors*sectorBytes
	return nil
}

type link struct {
	bytesPerSec    float64 // that it can carry each way
	received, sent counter
}

func newLink(name string, mbit float64) *link {
	switch {
	case name == "lo" || name == "lo0":
		mbit = loopbackMbit
	case mbit <= 0:
		mbit = usualLinkMbit
	}
	return &link{bytesPerSec: mbit * bytesPerMbit}
}

// note raises the reading to this link's load, in its busier direction.
func (l *link) note(received, sent, elapsedSec float64, into *reading) {
	rate := max(l.received.rate(received, elapsedSec), l.sent.rate(sent, elapsedSec))
	into.networkBytesPerSec = max(into.networkBytesPerSec, rate)
	into.signals[loadindex.NetworkBusy] = max(into.signals[loadindex.NetworkBusy], clampShare(rate/l.bytesPerSec))
}

type links struct {
	files  *kernelFiles
	byName map[string]*link
}

func newLinks(files *kernelFiles) *links { return &links{files: files} }

func (l *links) read(elapsedSec float64, into *reading) error {
	into.signals[loadindex.NetworkBusy], into.networkBytesPerSec = 0, 0
	present := make(map[string]*link, len(l.byName)) // containers' links come and go
	for line := range strings.Lines(string(l.files.read("/proc/net/dev"))) {
		name, counts, isLink := strings.Cut(strings.TrimSpace(line), ":")
		if !isLink {
			continue
		}
		one := l.byName[name]
		if one == nil {
			one = newLink(name, firstNumber(l.files.readOnce("/sys/class/net/"+name+"/speed")))
		}
		present[name] = one
		var fields [9]float64
		numbers([]byte(counts), fields[:])
		one.note(fields[0], fields[8], elapsedSec, into)
	}
	l.byName = present
	return nil
}
