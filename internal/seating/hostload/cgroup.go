package hostload

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// cgroup is one level of a hierarchy that this process is in.
type cgroup struct {
	name    string // as /proc/PID/cgroup gives it
	dir     string
	unified bool // version 2
}

// cgroups finds a controller's directories from this process's memberships and mounts.
type cgroups struct {
	memberships []procfs.Cgroup
	mounts      []*procfs.MountInfo
}

// findCgroups finds none where the kernel has none, or hides them.
func findCgroups(files *kernelFiles) (c cgroups) {
	proc, err := procfs.NewFS(path.Join(files.root, "/proc"))
	if err != nil {
		return c
	}
	if self, err := proc.Self(); err == nil {
		c.memberships, _ = self.Cgroups()
	}
	c.mounts, _ = proc.GetMounts()
	return c
}

// cpuCgroupOf returns the name of the cgroup that limits a task's processor time, or "" once the task has gone.
func cpuCgroupOf(files *kernelFiles, id string) string {
	proc, procErr := procfs.NewFS(path.Join(files.root, "/proc"))
	number, numberErr := strconv.Atoi(id)
	if procErr != nil || numberErr != nil {
		return ""
	}
	task, err := proc.Proc(number)
	if err != nil {
		return ""
	}
	memberships, _ := task.Cgroups()
	name, _ := membership(memberships, "cpu")
	return name
}

// membership returns a controller's cgroup. A controller that no hierarchy names is version 2's.
func membership(memberships []procfs.Cgroup, controller string) (name string, unified bool) {
	for _, m := range memberships {
		if slices.Contains(m.Controllers, controller) {
			return m.Path, false
		}
		if len(m.Controllers) == 0 {
			name = m.Path
		}
	}
	return name, true
}

func isWithin(name, ancestor string) bool {
	return name == ancestor || strings.HasPrefix(name, strings.TrimSuffix(ancestor, "/")+"/")
}

// mountEscapes undoes the kernel's escapes, which procfs leaves in.
var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// levels returns this process's cgroup and those above it that are mounted, since each can set a limit.
func (c cgroups) levels(controller string) []cgroup {
	name, unified := membership(c.memberships, controller)
	if !path.IsAbs(name) || path.Clean(name) != name {
		return nil // outside this namespace
	}
	for _, mount := range c.mounts {
		_, hasController := mount.SuperOptions[controller]
		holds := unified && mount.FSType == "cgroup2" || !unified && mount.FSType == "cgroup" && hasController
		top, point := mountEscapes.Replace(mount.Root), mountEscapes.Replace(mount.MountPoint)
		if !holds || !isWithin(name, top) {
			continue
		}
		var levels []cgroup
		for ; ; name = path.Dir(name) {
			levels = append(levels, cgroup{name, path.Join(point, strings.TrimPrefix(name, top)), unified})
			if name == top || name == "/" {
				return levels
			}
		}
	}
	return nil
}

// isFromLxcfs reports whether a container's view is mounted over a file of /proc.
func (c cgroups) isFromLxcfs(file string) bool {
	return slices.ContainsFunc(c.mounts, func(m *procfs.MountInfo) bool { return m.MountPoint == file && m.FSType == "fuse.lxcfs" })
}

// file returns the path of a file, which each version names in its own way.
func (g cgroup) file(version1, version2 string) string {
	if g.unified {
		return g.dir + "/" + version2
	}
	return g.dir + "/" + version1
}

// firstNumber is 0 for "max" and "-1", which stand for no limit.
func firstNumber(text []byte) float64 {
	var value [1]float64
	numbers(text, value[:])
	return value[0]
}

// quota is the tightest limit on processor time above this process.
type quota struct {
	group            cgroup
	cores            float64
	usagePath        string // in version 1, where another controller counts it
	usedSec, heldSec counter
}

// findQuota returns nil unless some cgroup allows less than the given cores.
func findQuota(files *kernelFiles, groups cgroups, cores float64) *quota {
	var tightest *quota
	for _, group := range groups.levels("cpu") {
		var micros [2]float64 // allowed, in each period
		numbers(files.readOnce(group.file("cpu.cfs_quota_us", "cpu.max")), micros[:])
		if !group.unified {
			micros[1] = firstNumber(files.readOnce(group.dir + "/cpu.cfs_period_us"))
		}
		// Of equal limits the outer one binds first, as it is shared.
		if allowed := micros[0] / micros[1]; allowed > 0 && (allowed < cores || allowed == cores && tightest != nil) {
			cores, tightest = allowed, &quota{group: group, cores: allowed}
		}
	}
	for _, group := range groups.levels("cpuacct") {
		if tightest != nil && group.name == tightest.group.name {
			tightest.usagePath = group.dir + "/cpuacct.usage"
		}
	}
	return tightest
}

// use returns the cores that the cgroup used, and the share of the time that it was throttled.
func (q *quota) use(files *kernelFiles, elapsedSec float64) (cores, throttled float64) {
	stat := files.read(q.group.dir + "/cpu.stat")
	used, _ := numberAfter(stat, "usage_usec")
	held, _ := numberAfter(stat, "throttled_usec")
	perSec := 1e6
	if !q.group.unified {
		held, _ = numberAfter(stat, "throttled_time")
		used, perSec = firstNumber(files.read(q.usagePath)), 1e9
	}
	return q.usedSec.rate(used/perSec, elapsedSec), clampShare(q.heldSec.rate(held/perSec, elapsedSec))
}
