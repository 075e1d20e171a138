package devicefit_test

import (
	"fmt"
	"log"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	_ "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel" // for selectors
)

func Example() {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
	objects := devicefit.Objects{DeviceClasses: []*resourcev1.DeviceClass{{ObjectMeta: named("gpu")}}}
	for node, model := range map[string]string{"n1": "small", "n2": "big"} {
		objects.Nodes = append(objects.Nodes, &v1.Node{ObjectMeta: named(node)})
		objects.ResourceSlices = append(objects.ResourceSlices, &resourcev1.ResourceSlice{ObjectMeta: named(node), Spec: resourcev1.ResourceSliceSpec{
			Driver: "example.com", NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1},
			Devices: []resourcev1.Device{{Name: "gpu-0", Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"model": {StringValue: &model}}}},
		}})
	}
	big := resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: "device.attributes['example.com'].model == 'big'"}}
	claim := &resourcev1.ResourceClaim{ObjectMeta: named("train")}
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{
		{Name: "main", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu", Selectors: []resourcev1.DeviceSelector{big}}},
	}
	objects.ResourceClaims = append(objects.ResourceClaims, claim)
	pod := &v1.Pod{Spec: v1.PodSpec{ResourceClaims: []v1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &claim.Name}}}}

	eval, err := devicefit.NewSnapshot(objects).Evaluate(pod, devicefit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, x := range eval.Explain([]string{"n1", "n2"}) {
		fmt.Printf("%s: %v\n", x.Node, x)
	}
	// Output:
	// n1: request main of claim train needs 1 device of class gpu and can have 0 (1 not matching device.attributes['example.com'].model == 'big')
	// n2: request main of claim train would get gpu-0
}
