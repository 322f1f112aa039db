package v1beta1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
)

// GroupVersion is the API group and version of the three resources.
var GroupVersion = schema.GroupVersion{Group: "nodes.alibabacloud.com", Version: "v1beta1"}

// AddToScheme registers the three resources.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(GroupVersion,
		&NodeRepairer{}, &NodeRepairerList{},
		&NodeOperation{}, &NodeOperationList{},
		&NodeJob{}, &NodeJobList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
}

// Client reads and writes the three resources in one namespace.
//
// +kubebuilder:object:generate=false
type Client struct {
	Repairers  *gentype.ClientWithList[*NodeRepairer, *NodeRepairerList]
	Operations *gentype.ClientWithList[*NodeOperation, *NodeOperationList]
	Jobs       *gentype.ClientWithList[*NodeJob, *NodeJobList]
}

// NewClient returns a Client for the namespace.
func NewClient(config *rest.Config, namespace string) (*Client, error) {
	scheme := runtime.NewScheme()
	AddToScheme(scheme)

	config = rest.CopyConfig(config)
	config.GroupVersion = &GroupVersion
	config.APIPath = "/apis"
	// Custom resources are not served as protobuf.
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	api, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("build the client for %s: %w", GroupVersion, err)
	}

	codec := runtime.NewParameterCodec(scheme)
	return &Client{
		Repairers:  gentype.NewClientWithList("noderepairers", api, codec, namespace, empty[NodeRepairer], empty[NodeRepairerList]),
		Operations: gentype.NewClientWithList("nodeoperations", api, codec, namespace, empty[NodeOperation], empty[NodeOperationList]),
		Jobs:       gentype.NewClientWithList("nodejobs", api, codec, namespace, empty[NodeJob], empty[NodeJobList]),
	}, nil
}

func empty[T any]() *T { return new(T) }
