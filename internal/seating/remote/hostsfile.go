// Package remote reaches hosts through the user's own OpenSSH client.
package remote

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/textfile"
)

// Local is the name of this machine.
const Local = ":"

const (
	maxHosts = 1000
	maxSlots = 100_000
	label    = `[a-zA-Z][\w.-]*`
)

var (
	comment      = regexp.MustCompile(`(^|\s)#.*`)
	labelsPrefix = regexp.MustCompile(`^@(` + label + `(?:\+` + label + `)*)/(.*)$`) // GNU parallel's host groups
	slotsPrefix  = regexp.MustCompile(`^(\d+)/(.*)$`)
	// A destination holds nothing that an option or a shell, as in ProxyCommand, could take for its own.
	destination  = regexp.MustCompile(`^(\w[\w.+@%\\-]*@)?[\w:\[][\w.+:%\[\]-]*/?$`)
	addressParts = regexp.MustCompile(`^(?:ssh://)?(.*@)?(?:\[(.+)\]|([^:/]+))(?::(\d+))?/?$`)
)

// isDestination takes the letters and digits of any script. Their classes in the pattern itself
// would take a millisecond to compile, at every start of the program.
func isDestination(text string) bool {
	return destination.MatchString(strings.Map(func(c rune) rune {
		if unicode.In(c, unicode.Letter, unicode.Mark, unicode.Number) {
			return 'a'
		}
		return c
	}, strings.TrimPrefix(text, "ssh://")))
}

// Host is one line of a hosts file.
type Host struct {
	Name   string // as the file spells it
	Slots  int    // how many of the user's jobs it runs at once; 0 where the file does not say
	Labels []string
}

// IsLabel reports whether a hosts file could give a host this label.
func IsLabel(text string) bool {
	return !strings.ContainsAny(text, "+/") && labelsPrefix.MatchString("@"+text+"/")
}

// IsCalled reports whether a name is the host's, with or without its user and port.
func (h Host) IsCalled(name string) bool {
	parts := addressParts.FindStringSubmatch(h.Name)
	return strings.EqualFold(name, h.Name) || parts != nil && strings.EqualFold(name, parts[2]+parts[3])
}

// arguments are the name as ssh takes it. It knows no host:port, which GNU parallel does,
// and its ssh:// form refuses IPv6 addresses.
func (h Host) arguments() (options []string, destination string) {
	parts := addressParts.FindStringSubmatch(h.Name)
	if parts == nil || strings.HasPrefix(h.Name, "ssh://") && parts[2] == "" {
		return nil, h.Name
	}
	if port := parts[4]; port != "" {
		options = []string{"-p", port}
	}
	return options, parts[1] + parts[2] + parts[3]
}

// ReadHosts reads the hosts file at path.
func ReadHosts(path string) ([]Host, error) {
	file, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ParseHosts(file.Name, file)
}

// ParseHosts reads one destination a line. A host that is repeated counts once.
func ParseHosts(name string, text io.Reader) ([]Host, error) {
	var hosts []Host
	places := map[string]int{}
	lines, number := bufio.NewScanner(text), 0
	lines.Split(textfile.ScanLines)
	for lines.Scan() {
		number++
		line := strings.TrimSpace(lines.Text())
		if line = strings.TrimSpace(comment.ReplaceAllString(line, "")); line == "" {
			continue
		}
		host, err := parseHost(line)
		if err != nil {
			return nil, textfile.Locate(err, name, number, "")
		}
		switch place, repeated := places[host.Name]; {
		case repeated && hosts[place].Slots != host.Slots:
			return nil, fault.At(name, number, host.Name+" is listed twice, with different numbers of jobs", "keep one of the lines")
		case repeated:
			hosts[place].Labels = append(hosts[place].Labels, host.Labels...)
			continue
		case len(hosts) == maxHosts:
			return nil, fault.At(name, number, fmt.Sprintf("lists over %d hosts", maxHosts), "list fewer")
		}
		places[host.Name] = len(hosts)
		hosts = append(hosts, host)
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fault.At(name, number+1, "the line is over 64 KiB long", "write one SSH destination a line")
	case err != nil:
		return nil, err
	case len(hosts) == 0:
		return nil, fault.At(name, 0, "lists no hosts", "write one SSH destination a line, or : for this machine")
	}
	return hosts, nil
}

func parseHost(line string) (Host, error) {
	host := Host{Name: line}
	if parts := labelsPrefix.FindStringSubmatch(line); parts != nil {
		host = Host{Name: parts[2], Labels: strings.Split(parts[1], "+")}
	}
	if parts := slotsPrefix.FindStringSubmatch(host.Name); parts != nil {
		slots, err := strconv.Atoi(parts[1])
		if err != nil || slots < 1 || slots > maxSlots {
			return host, fault.Usage(fmt.Sprintf("%.60q gives a number of jobs outside 1 to %d", line, maxSlots),
				"mend the number, or put # before the line")
		}
		host.Name, host.Slots = parts[2], slots
	}
	if _, passed := host.arguments(); !isDestination(host.Name) || !isDestination(passed) {
		return host, fault.Usage(fmt.Sprintf("%.60q is not an SSH destination", line),
			"write one host, user@host or ssh://user@host:port a line, with any labels before it as in @gpu+big/host, and put options in your ssh config")
	}
	if parts := addressParts.FindStringSubmatch(host.Name); parts != nil && parts[4] != "" {
		if port, err := strconv.ParseUint(parts[4], 10, 16); err != nil || port == 0 {
			return host, fault.Usage(fmt.Sprintf("%.60q gives a port outside 1 to 65535", line), "mend the port")
		}
	}
	return host, nil
}
