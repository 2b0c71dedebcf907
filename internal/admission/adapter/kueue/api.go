package kueue

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// This file has the fields that usher reads of Kueue's API. Kueue's own types come in one module with its manager,
// whose many dependencies would then decide the versions of usher's.

var kueueAPI = schema.GroupVersion{Group: "kueue.x-k8s.io", Version: "v1beta2"}

// Kueue's labels and annotations.
const (
	queueLabel      = "kueue.x-k8s.io/queue-name"
	prebuiltLabel   = "kueue.x-k8s.io/prebuilt-workload-name"
	boostAnnotation = "kueue.x-k8s.io/priority-boost"
	gateAnnotation  = "kueue.x-k8s.io/admission-gated-by"
)

// An object is of any kind, with the fields beside its metadata. usher never changes one that it has read.
type object[Spec, Status any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status"`
	Value             int64  `json:"value"` // of a priority class
}

// DeepCopyObject is for runtime.Object.
func (o *object[Spec, Status]) DeepCopyObject() runtime.Object { return new(*o) }

type objectList[Spec, Status any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []object[Spec, Status] `json:"items"`
}

// DeepCopyObject is for runtime.Object.
func (l *objectList[Spec, Status]) DeepCopyObject() runtime.Object { return new(*l) }

type (
	workloadObject = object[workloadSpec, workloadStatus]
	clusterQueue   = object[clusterQueueSpec, clusterQueueStatus]
	localQueue     = object[localQueueSpec, conditions]
	cohortObject   = object[cohortSpec, struct{}]
	flavor         = object[flavorSpec, struct{}]
	admissionCheck = object[admissionCheckSpec, conditions]
	priorityClass  = object[struct{}, struct{}]
	job            = object[jobSpec, struct{}]
)

type conditions struct {
	Conditions []metav1.Condition `json:"conditions"`
}

type workloadSpec struct {
	PodSets                     []podSetSpec `json:"podSets"`
	QueueName                   string       `json:"queueName"`
	Priority                    int32        `json:"priority"`
	Active                      *bool        `json:"active"`
	MaximumExecutionTimeSeconds int64        `json:"maximumExecutionTimeSeconds"`
}

type podSetSpec struct {
	Name     string                 `json:"name"`
	Template corev1.PodTemplateSpec `json:"template"`
	Count    int64                  `json:"count"`
	MinCount *int64                 `json:"minCount"`
}

type workloadStatus struct {
	Conditions []metav1.Condition `json:"conditions"`
	Admission  *struct {
		ClusterQueue      string             `json:"clusterQueue"`
		PodSetAssignments []podSetAssignment `json:"podSetAssignments"`
	} `json:"admission"`
	RequeueState struct {
		RequeueAt metav1.Time `json:"requeueAt"`
	} `json:"requeueState"`
	ReclaimablePods []struct {
		Name  string `json:"name"`
		Count int64  `json:"count"`
	} `json:"reclaimablePods"`
	AdmissionChecks []checkState `json:"admissionChecks"`
}

type podSetAssignment struct {
	Name          string              `json:"name"`
	Flavors       map[string]string   `json:"flavors"`
	ResourceUsage corev1.ResourceList `json:"resourceUsage"`
	Count         int64               `json:"count"`
}

type checkState struct {
	Name  string `json:"name"`
	State string `json:"state"`
}

// The states of an admission check.
const (
	checkPending = "Pending"
	checkReady   = "Ready"
	checkRetry   = "Retry"
)

type clusterQueueSpec struct {
	ResourceGroups    []resourceGroup `json:"resourceGroups"`
	CohortName        string          `json:"cohortName"`
	QueueingStrategy  string          `json:"queueingStrategy"`
	FlavorFungibility struct {
		WhenCanBorrow string `json:"whenCanBorrow"`
	} `json:"flavorFungibility"`
	Preemption struct {
		ReclaimWithinCohort string `json:"reclaimWithinCohort"`
		WithinClusterQueue  string `json:"withinClusterQueue"`
		BorrowWithinCohort  struct {
			Policy string `json:"policy"`
		} `json:"borrowWithinCohort"`
	} `json:"preemption"`
	AdmissionChecksStrategy struct {
		AdmissionChecks []checkRule `json:"admissionChecks"`
	} `json:"admissionChecksStrategy"`
	AdmissionScope struct {
		AdmissionMode string `json:"admissionMode"`
	} `json:"admissionScope"`
}

type checkRule struct {
	Name      string   `json:"name"`
	OnFlavors []string `json:"onFlavors,omitempty"`
}

type clusterQueueStatus struct {
	Conditions  []metav1.Condition `json:"conditions"`
	FairSharing *struct{}          `json:"fairSharing"` // set where Kueue has fair sharing on
}

type resourceGroup struct {
	CoveredResources []string `json:"coveredResources"`
	Flavors          []struct {
		Name      string `json:"name"`
		Resources []struct {
			Name           string             `json:"name"`
			NominalQuota   resource.Quantity  `json:"nominalQuota"`
			BorrowingLimit *resource.Quantity `json:"borrowingLimit"`
			LendingLimit   *resource.Quantity `json:"lendingLimit"`
		} `json:"resources"`
	} `json:"flavors"`
}

type localQueueSpec struct {
	ClusterQueue string `json:"clusterQueue"`
	StopPolicy   string `json:"stopPolicy"`
}

type cohortSpec struct {
	ParentName     string          `json:"parentName"`
	ResourceGroups []resourceGroup `json:"resourceGroups"`
}

type flavorSpec struct {
	NodeLabels  map[string]string   `json:"nodeLabels"`
	NodeTaints  []corev1.Taint      `json:"nodeTaints"`
	Tolerations []corev1.Toleration `json:"tolerations"`
}

type admissionCheckSpec struct {
	ControllerName string `json:"controllerName"`
}

type jobSpec struct {
	ActiveDeadlineSeconds int64 `json:"activeDeadlineSeconds"`
}
