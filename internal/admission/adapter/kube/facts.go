package kube

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
)

// A fact is all that the cache keeps of an object that pods refer to, such as a volume. It is never changed.
type fact[T any] struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	value T
}

// DeepCopyObject is for runtime.Object.
func (f *fact[T]) DeepCopyObject() runtime.Object { return f }

func newFact[T any](of *metav1.ObjectMeta, value T) *fact[T] {
	return &fact[T]{ObjectMeta: metav1.ObjectMeta{Namespace: of.Namespace, Name: of.Name, UID: of.UID, ResourceVersion: of.ResourceVersion}, value: value}
}

// An objectKey names an object of any kind. Two kinds may share one, which only has a pod read again for nothing.
type objectKey = types.NamespacedName

// store keeps a fact, or drops it.
func store[T any](in map[objectKey]T, f *fact[T], deleted bool) objectKey {
	key := objectKey{Namespace: f.Namespace, Name: f.Name}
	in[key] = f.value
	if deleted {
		delete(in, key)
	}
	return key
}

type (
	priorityClass struct {
		value               int32
		preempts, isDefault bool
	}
	volumeClaim struct{ volume string }
	volume      struct{ nodes *corev1.NodeSelector } // nil if any node can use it
)

func readPriorityClass(full *schedulingv1.PriorityClass) *fact[priorityClass] {
	return newFact(&full.ObjectMeta, priorityClass{full.Value, preempts(full.PreemptionPolicy), full.GlobalDefault})
}

func preempts(policy *corev1.PreemptionPolicy) bool {
	return policy == nil || *policy != corev1.PreemptNever
}

func readVolumeClaim(full *corev1.PersistentVolumeClaim) *fact[volumeClaim] {
	return newFact(&full.ObjectMeta, volumeClaim{full.Spec.VolumeName})
}

func readVolume(full *corev1.PersistentVolume) *fact[volume] {
	if full.Spec.NodeAffinity == nil {
		return newFact(&full.ObjectMeta, volume{})
	}
	return newFact(&full.ObjectMeta, volume{full.Spec.NodeAffinity.Required})
}

// references are the objects that add to what a pod needs.
type references struct {
	volumeClaims []string // only until it has a node
	deviceClaims []deviceClaimName
	// priorityClass is set for a Job's stand-in. The API server looks it up only as it creates a pod.
	priorityClass *string
}

// readReferences returns nil if there are none.
func readReferences(full *corev1.Pod) *references {
	r := references{deviceClaims: readDeviceClaimNames(full)}
	for i := 0; i < len(full.Spec.Volumes) && full.Spec.NodeName == ""; i++ {
		if v := &full.Spec.Volumes[i]; v.PersistentVolumeClaim != nil {
			r.volumeClaims = append(r.volumeClaims, v.PersistentVolumeClaim.ClaimName)
		} else if v.Ephemeral != nil {
			r.volumeClaims = append(r.volumeClaims, ephemeral.VolumeClaimName(full, v))
		}
	}
	if len(r.volumeClaims)+len(r.deviceClaims) == 0 {
		return nil
	}
	return &r
}

// facts are the objects that pods refer to, and the pods that do.
type facts struct {
	priorityClasses map[objectKey]priorityClass
	volumeClaims    map[objectKey]volumeClaim
	volumes         map[objectKey]volume
	quotas          map[string]map[objectKey]quota // by namespace
	devices
	readers map[objectKey]map[*member]bool
}

func newFacts() facts {
	return facts{
		priorityClasses: map[objectKey]priorityClass{}, volumeClaims: map[objectKey]volumeClaim{}, volumes: map[objectKey]volume{},
		quotas: map[string]map[objectKey]quota{}, devices: newDevices(), readers: map[objectKey]map[*member]bool{},
	}
}

// anyClass is read by each pod that depends on a PriorityClass or a DeviceClass. Those are few, and seldom change.
var anyClass objectKey

func (ctl *controller) setFact(object runtime.Object, deleted bool) {
	fs := &ctl.facts
	switch f := object.(type) {
	case *fact[priorityClass]:
		store(fs.priorityClasses, f, deleted)
		ctl.reread(anyClass)
	case *fact[deviceClass]:
		store(fs.deviceClasses, f, deleted)
		ctl.reread(anyClass)
	case *fact[volumeClaim]:
		ctl.reread(store(fs.volumeClaims, f, deleted))
	case *fact[volume]:
		ctl.reread(store(fs.volumes, f, deleted))
	case *fact[deviceClaim]:
		ctl.reread(store(fs.deviceClaims, f, deleted))
	case *fact[deviceClaimTemplate]:
		ctl.reread(store(fs.deviceTemplates, f, deleted))
	case *fact[deviceSlice]:
		ctl.setSlice(f, deleted)
	case *fact[quota]:
		storeUnder(fs.quotas, f.Namespace, f, deleted)
	}
}

// storeUnder is store for facts that are looked up together.
func storeUnder[T any](in map[string]map[objectKey]T, under string, f *fact[T], deleted bool) {
	if in[under] == nil {
		in[under] = map[objectKey]T{}
	}
	store(in[under], f, deleted)
	if len(in[under]) == 0 {
		delete(in, under)
	}
}

// reread brings the pods that depend on an object up to date.
func (ctl *controller) reread(key objectKey) {
	for _, m := range slices.SortedFunc(maps.Keys(ctl.facts.readers[key]), compareMembers) {
		ctl.setPod(m.cached)
	}
}

// read notes that m depends on an object, which may not exist yet.
func (fs *facts) read(m *member, namespace, name string) objectKey {
	key := objectKey{Namespace: namespace, Name: name}
	if fs.readers[key] == nil {
		fs.readers[key] = map[*member]bool{}
	}
	fs.readers[key][m], m.reads = true, append(m.reads, key)
	return key
}

func (fs *facts) forgetReader(m *member) {
	for _, key := range m.reads {
		delete(fs.readers[key], m)
		if len(fs.readers[key]) == 0 {
			delete(fs.readers, key)
		}
	}
	m.reads = nil
}

// complete returns the member's pod with what its references add: devices, the nodes of its volumes, and a priority.
func (ctl *controller) complete(m *member) *pod {
	fs, refs := &ctl.facts, m.cached.references
	fs.forgetReader(m)
	if refs == nil || m.cached.finished {
		return m.cached
	}
	p := *m.cached
	p.shape = ctl.shapeWithDevices(m)
	if p.wish == nil {
		return &p
	}
	p.wish = new(*p.wish)
	p.wish.priceBy(p.shape.amounts)
	for _, name := range refs.volumeClaims {
		if claim := fs.volumeClaims[fs.read(m, p.Namespace, name)]; claim.volume != "" {
			p.wish.constraint = p.wish.constraint.within(fs.volumes[fs.read(m, "", claim.volume)].nodes)
		}
	}
	if refs.priorityClass != nil {
		fs.read(m, "", "")
		class := fs.priorityClassNamed(*refs.priorityClass)
		p.priority, p.wish.preempts = class.value, class.preempts
	}
	return &p
}

// priorityClassNamed does as the API server: with no name it takes the lowest of the default classes.
func (fs *facts) priorityClassNamed(name string) priorityClass {
	found := priorityClass{preempts: true}
	for key, class := range fs.priorityClasses {
		if key.Name == name || name == "" && class.isDefault && (!found.isDefault || class.value < found.value) {
			found = class
		}
	}
	return found
}
