package fleet

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Region is where every node's instance claims to run.
const Region = "cn-hangzhou"

const hostsPerNetwork = 250

// networks are reserved for documentation (RFC 5737), so they lead nowhere.
var networks = [...]string{"192.0.2", "198.51.100", "203.0.113"}

// MaxSize is the most nodes that a fleet has addresses for.
const MaxSize = len(networks) * hostsPerNetwork

// CheckSize refuses a number of nodes that Start would refuse.
func CheckSize(size int) error {
	if size < 1 || size > MaxSize {
		return fmt.Errorf("cannot simulate %d nodes: choose from 1 to %d", size, MaxSize)
	}
	return nil
}

func address(number int) string {
	index := number - 1
	return fmt.Sprintf("%s.%d", networks[index/hostsPerNetwork], index%hostsPerNetwork+1)
}

// serial returns hexadecimal digits that look random and are the same on every run.
func serial(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }

// object is the node as its kubelet first registers it, without conditions.
func (n *Node) object() *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: n.Name,
			Labels: map[string]string{
				"alibabacloud.com/nodepool-id": "np" + serial("pool")[:32],
				corev1.LabelHostname:           n.Name,
				corev1.LabelOSStable:           "linux",
				corev1.LabelArchStable:         "amd64",
				corev1.LabelInstanceTypeStable: "ecs.g7.xlarge",
				corev1.LabelTopologyRegion:     Region,
				corev1.LabelTopologyZone:       Region + "-k",
			},
		},
		Spec: corev1.NodeSpec{ProviderID: Region + "." + n.InstanceID},
		Status: corev1.NodeStatus{
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: n.address},
				{Type: corev1.NodeHostName, Address: n.Name},
			},
			Capacity:    resources("4", "16Gi", "120Gi"),
			Allocatable: resources("3900m", "14Gi", "108Gi"),
			NodeInfo: corev1.NodeSystemInfo{
				MachineID:               serial(n.Name)[32:],
				KernelVersion:           "5.10.134-19.1.al8.x86_64",
				OSImage:                 "Alibaba Cloud Linux 3 (OpenAnolis Edition)",
				ContainerRuntimeVersion: "containerd://1.6.38",
				KubeletVersion:          "v1.34.3-aliyun.1",
				OperatingSystem:         "linux",
				Architecture:            "amd64",
			},
		},
	}
}

func resources(cpu, memory, storage string) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse(cpu),
		corev1.ResourceMemory:           resource.MustParse(memory),
		corev1.ResourceEphemeralStorage: resource.MustParse(storage),
		corev1.ResourcePods:             resource.MustParse("110"),
	}
}
