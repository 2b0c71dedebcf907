package agent

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

var gpuLine = regexp.MustCompile(`(?m)^GPU \d+: .*\(UUID: ([\w-]+)\)`)

// findGPUs returns the names by which CUDA_VISIBLE_DEVICES knows this host's NVIDIA GPUs.
// Those are UUIDs, since CUDA may number the devices otherwise than nvidia-smi does.
func findGPUs(ctx context.Context) (names []string) {
	if allowed, isSet := os.LookupEnv("CUDA_VISIBLE_DEVICES"); isSet {
		return strings.FieldsFunc(strings.TrimSuffix(allowed, "-1"), func(c rune) bool { return c == ',' })
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	listing, _ := exec.CommandContext(ctx, "nvidia-smi", "-L").Output()
	for _, match := range gpuLine.FindAllStringSubmatch(string(listing), -1) {
		names = append(names, match[1])
	}
	return names
}
