package api

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/httpcall"
	"github.com/usher/usher/internal/spelling"
)

// listenAddress resolves an address once, so that the one that is checked is the one that is bound.
func listenAddress(text string, hasToken bool) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return nil, fault.Usage("cannot listen on "+spelling.Quote(text)+": "+err.Error(), "write HOST:PORT, as in "+httpcall.DefaultAddress)
	}
	if !hasToken && !address.IP.IsLoopback() {
		return nil, fault.Usage("without a token the service listens on loopback only, and "+spelling.Quote(text)+" is not that",
			"set USHER_TOKEN, or listen on 127.0.0.1:"+strconv.Itoa(address.Port))
	}
	return address, nil
}

// parseAdvertised reads HOST, HOST:PORT or a URL. It returns nil for "".
func parseAdvertised(text, scheme string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	full := text
	if !strings.Contains(text, "://") {
		full = scheme + "://" + text
	}
	u, err := url.Parse(strings.TrimSuffix(full, "/"))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.Path != "" || u.User != nil || u.RawQuery != "" {
		return nil, fault.Usage("cannot advertise "+spelling.Quote(text), "write how the other replicas reach this one, as in 10.0.0.5:8470")
	}
	return u, nil
}

// advertise returns the URL at which other replicas reach this one. What was not given is as bound.
func advertise(given *url.URL, scheme string, bound *net.TCPAddr) (string, error) {
	host, port := bound.IP.String(), strconv.Itoa(bound.Port)
	switch {
	case given != nil && given.Port() != "":
		return given.String(), nil
	case given != nil:
		scheme, host = given.Scheme, given.Hostname()
	case bound.IP.IsUnspecified():
		var err error
		if host, err = os.Hostname(); err != nil {
			return "", fmt.Errorf("%w; give --advertise", err)
		}
	}
	return scheme + "://" + net.JoinHostPort(host, port), nil
}
