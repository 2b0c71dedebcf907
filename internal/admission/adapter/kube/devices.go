package kube

import (
	"maps"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// The devices of dynamic resource allocation count as one resource for each driver. usher evaluates no selector, so
// where it is unsure it counts too few for a pod and too many on a node: that holds back no pod which could run.

// devicesSuffix makes a driver's name that of its resource.
const devicesSuffix = "/devices"

type (
	// A deviceSlice is the devices that a driver has on one node.
	deviceSlice struct {
		node, driver string
		count        int64
		shared       bool // some serve several claims at once, so a count would be too low
	}
	deviceClass struct{ driver string } // "" if its selectors name none, or several
	// deviceCounts has a count for each DeviceClass.
	deviceCounts        map[string]int64
	deviceClaimTemplate struct{ counts deviceCounts }
	deviceClaim         struct {
		counts    deviceCounts
		allocated deviceCounts // by driver; nil until it is allocated
		firstUser types.UID
	}
	// A deviceClaimName has the template alone until the pod's claim has been made from it.
	deviceClaimName struct{ claim, template string }
)

type devices struct {
	deviceSlices    map[string]map[objectKey]deviceSlice // by node
	deviceClasses   map[objectKey]deviceClass
	deviceClaims    map[objectKey]deviceClaim
	deviceTemplates map[objectKey]deviceClaimTemplate
	// chargedTo has the one pod that counts the devices of a claim, which several may share, until it is allocated.
	chargedTo map[objectKey]*member
}

func newDevices() devices {
	return devices{
		map[string]map[objectKey]deviceSlice{}, map[objectKey]deviceClass{}, map[objectKey]deviceClaim{},
		map[objectKey]deviceClaimTemplate{}, map[objectKey]*member{},
	}
}

func readDeviceSlice(full *resourcev1.ResourceSlice) *fact[deviceSlice] {
	s := deviceSlice{driver: full.Spec.Driver, count: int64(len(full.Spec.Devices))}
	if full.Spec.NodeName != nil {
		s.node = *full.Spec.NodeName
	}
	for i := range full.Spec.Devices {
		s.shared = s.shared || isTrue(full.Spec.Devices[i].AllowMultipleAllocations)
	}
	return newFact(&full.ObjectMeta, s)
}

func isTrue(option *bool) bool { return option != nil && *option }

var driverTest = regexp.MustCompile(`(?:^|&&)\s*device\.driver\s*==\s*["']([^"']+)["']\s*(?:&&|$)`)

func readDeviceClass(full *resourcev1.DeviceClass) *fact[deviceClass] {
	var class deviceClass
	for _, s := range full.Spec.Selectors {
		if s.CEL == nil || strings.Contains(s.CEL.Expression, "||") || strings.Contains(s.CEL.Expression, "?") {
			continue
		}
		if found := driverTest.FindStringSubmatch(s.CEL.Expression); found != nil {
			class.driver = found[1]
		}
	}
	return newFact(&full.ObjectMeta, class)
}

// countsOf counts one device for a request of all that match, and none for a list of alternatives.
func countsOf(claim *resourcev1.DeviceClaim) deviceCounts {
	const mostInClaim = 1024 // the API server sets no limit on a count, but none so large is ever allocated
	counts := deviceCounts{}
	for _, request := range claim.Requests {
		if exact := request.Exactly; exact != nil && !isTrue(exact.AdminAccess) {
			counts[exact.DeviceClassName] += min(max(exact.Count, 1), mostInClaim)
		}
	}
	return counts
}

func readDeviceClaimTemplate(full *resourcev1.ResourceClaimTemplate) *fact[deviceClaimTemplate] {
	return newFact(&full.ObjectMeta, deviceClaimTemplate{countsOf(&full.Spec.Spec.Devices)})
}

func readDeviceClaim(full *resourcev1.ResourceClaim) *fact[deviceClaim] {
	claim := deviceClaim{counts: countsOf(&full.Spec.Devices)}
	if len(full.Status.ReservedFor) > 0 {
		claim.firstUser = full.Status.ReservedFor[0].UID
	}
	if allocation := full.Status.Allocation; allocation != nil {
		claim.allocated = deviceCounts{}
		for _, result := range allocation.Devices.Results {
			if !isTrue(result.AdminAccess) {
				claim.allocated[result.Driver]++
			}
		}
	}
	return newFact(&full.ObjectMeta, claim)
}

func readDeviceClaimNames(full *corev1.Pod) (claims []deviceClaimName) {
	for _, c := range full.Spec.ResourceClaims {
		var name deviceClaimName
		if c.ResourceClaimName != nil {
			name.claim = *c.ResourceClaimName
		} else if c.ResourceClaimTemplateName != nil {
			name.template = *c.ResourceClaimTemplateName
		}
		for _, made := range full.Status.ResourceClaimStatuses {
			if made.Name == c.Name && made.ResourceClaimName != nil {
				name.claim = *made.ResourceClaimName
			}
		}
		claims = append(claims, name)
	}
	return claims
}

func (ctl *controller) setSlice(f *fact[deviceSlice], deleted bool) {
	storeUnder(ctl.facts.deviceSlices, f.value.node, f, deleted)
	if n := ctl.classes.nodes[f.value.node]; n != nil {
		ctl.setNode(n)
	}
}

// withDevices returns a node with the devices that its slices now list.
func (ds *devices) withDevices(n *node) *node {
	const boundless = 1024 // claims on a device that is shared
	own := ds.deviceSlices[n.Name]
	if len(own) == 0 && n.withoutDevices == nil {
		return n
	}
	with := *n
	if n.withoutDevices == nil {
		with.withoutDevices = n.allocatable
	}
	with.allocatable = maps.Clone(with.withoutDevices)
	for _, s := range own {
		if s.shared {
			s.count *= boundless
		}
		if s.count > 0 {
			with.allocatable[s.driver+devicesSuffix] += cluster.Amount(s.count) * cluster.Unit
		}
	}
	return &with
}

// shapeWithDevices adds the devices of a pod's claims to its shape.
func (ctl *controller) shapeWithDevices(m *member) *shape {
	fs, p, byDriver := &ctl.facts, m.cached, deviceCounts{}
	if len(p.references.deviceClaims) == 0 {
		return p.shape
	}
	fs.read(m, "", "")
	for _, name := range p.references.deviceClaims {
		var claim deviceClaim
		exists := false
		if name.claim != "" {
			claim, exists = fs.deviceClaims[fs.read(m, p.Namespace, name.claim)]
		}
		if !exists && name.template != "" {
			claim.counts = fs.deviceTemplates[fs.read(m, p.Namespace, name.template)].counts
		}
		if name.template == "" && !fs.isChargedTo(m, objectKey{Namespace: p.Namespace, Name: name.claim}) {
			continue
		}
		for driver, count := range claim.allocated {
			byDriver[driver] += count
		}
		for class, count := range claim.counts {
			if claim.allocated == nil {
				byDriver[ctl.driverOf(class)] += count
			}
		}
	}
	amounts := maps.Clone(p.shape.amounts)
	for driver, count := range byDriver {
		if ctl.classes.resources.onNodes[driver+devicesSuffix] && !fs.isOffNode(driver) {
			amounts[driver+devicesSuffix] = cluster.Amount(count) * cluster.Unit
		}
	}
	return &shape{keyOf(amounts), amounts}
}

// isChargedTo reports whether m is the one to count a claim that it names. Each pod of a Job would name it, so none is.
func (ds *devices) isChargedTo(m *member, key objectKey) bool {
	if user := ds.deviceClaims[key].firstUser; user != "" || m.cached.job != nil {
		return user == m.cached.UID
	}
	if ds.chargedTo[key] == nil {
		ds.chargedTo[key] = m
	}
	return ds.chargedTo[key] == m
}

// passOnClaims lets other pods count the claims of one that has ended.
func (ctl *controller) passOnClaims(m *member) {
	if m.cached.references == nil {
		return
	}
	for _, name := range m.cached.references.deviceClaims {
		if key := (objectKey{Namespace: m.Namespace, Name: name.claim}); ctl.facts.chargedTo[key] == m {
			delete(ctl.facts.chargedTo, key)
			ctl.reread(key)
		}
	}
}

// isOffNode reports whether a driver has devices that belong to no one node, as over a network.
func (ds *devices) isOffNode(driver string) bool {
	for _, s := range ds.deviceSlices[""] {
		if s.driver == driver {
			return true
		}
	}
	return false
}

// driverOf returns the driver that a class names, or else the cluster's only one, or "".
func (ctl *controller) driverOf(className string) (driver string) {
	if class, exists := ctl.facts.deviceClasses[objectKey{Name: className}]; !exists || class.driver != "" {
		return class.driver
	}
	drivers := len(ctl.facts.deviceSlices[""])
	for resource := range ctl.classes.resources.onNodes {
		if name, isDriver := strings.CutSuffix(resource, devicesSuffix); isDriver {
			driver, drivers = name, drivers+1
		}
	}
	if drivers > 1 {
		return ""
	}
	return driver
}
