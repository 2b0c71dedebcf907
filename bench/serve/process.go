package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/usher/usher/bench/internal/kit"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/cli"
)

// Each server is this program again, in a process of its own.
const (
	roleVariable    = "USHER_BENCH_ROLE"
	profileVariable = "USHER_BENCH_PROFILE"
	usherRole       = "usher"
	emptyRole       = "empty"
)

func playRole(role string) int {
	go func() { // the pipe closes if the benchmark dies
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	if role == usherRole {
		if path := os.Getenv(profileVariable); path != "" {
			kit.Check(pprof.StartCPUProfile(kit.Must(os.Create(path))))
			defer pprof.StopCPUProfile()
		}
		return cli.Main()
	}
	listener, metrics := kit.Must(net.Listen("tcp", "127.0.0.1:0")), promhttp.Handler()
	log.Printf("url=http://%s", listener.Addr())
	log.Print(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:gosec // the barest server is the point
		if r.URL.Path == "/metrics" {
			metrics.ServeHTTP(w, r)
		}
	})))
	return 1
}

type server struct {
	cmd    *exec.Cmd
	url    string
	client *http.Client
}

// launch returns once the server is ready.
func launch(role string, args ...string) *server {
	cmd := exec.Command(kit.Must(os.Executable()), args...) //nolint:gosec // this very program
	cmd.Env = append(os.Environ(), roleVariable+"="+role, profileVariable+"="+*profile, "USHER_TOKEN="+token)
	kit.Must(cmd.StdinPipe())
	said := bufio.NewScanner(kit.Must(cmd.StderrPipe()))
	kit.Check(cmd.Start())
	s := &server{cmd: cmd, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: *clients + 1}}}
	for s.url == "" {
		if !said.Scan() {
			log.Panic("the server did not start: ", cmd.Wait())
		}
		if _, s.url, _ = strings.Cut(said.Text(), "url="); s.url == "" {
			log.Print(said.Text())
		}
	}
	go func() {
		for said.Scan() {
			if !strings.Contains(said.Text(), "level=INFO") {
				log.Print(said.Text())
			}
		}
	}()
	for status, _ := s.try(http.MethodGet, "/readyz", ""); status != http.StatusOK; status, _ = s.try(http.MethodGet, "/readyz", "") {
		time.Sleep(5 * time.Millisecond)
	}
	return s
}

func (s *server) stop() { s.end(syscall.SIGTERM) }

func (s *server) end(signal os.Signal) {
	_ = s.cmd.Process.Signal(signal) // fails only if it has exited
	_ = s.cmd.Wait()                 // reports the signal
}

const (
	token     = "benchmark"
	cpuMetric = "process_cpu_seconds_total"
)

func (s *server) try(method, path, body string) (status int, text []byte) {
	request := kit.Must(http.NewRequest(method, s.url+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	reply := kit.Must(s.client.Do(request)) //nolint:bodyclose // on the next line
	defer reply.Body.Close()
	return reply.StatusCode, kit.Must(io.ReadAll(reply.Body))
}

// call ends the run unless it succeeds, so that no refusal counts as an answer.
func (s *server) call(method, path, body string) []byte {
	status, text := s.try(method, path, body)
	if status >= http.StatusMultipleChoices {
		kit.Check(fmt.Errorf("%s %s: %s", method, path, text))
	}
	return text
}

func (s *server) status() (status view.Status) {
	kit.Check(json.Unmarshal(s.call(http.MethodGet, "/v1/status", ""), &status))
	return status
}

func (s *server) metric(name string) float64 {
	line := regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindSubmatch(s.call(http.MethodGet, "/metrics", ""))
	if line == nil {
		log.Panicf("there is no metric %s on this system", name)
	}
	return kit.Must(strconv.ParseFloat(string(line[1]), 64))
}
