package openlocal

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/priorities"
)

func TestTheAnnotationNamesEachClaimsPool(t *testing.T) {
	const (
		dataOnFast = `"shop/data":{"pvcName":"data","pvcNameSpace":"shop","vgName":"fast","deviceName":"","volumeType":"LVM"}`
		dataOnSlow = `"shop/data":{"pvcName":"data","pvcNameSpace":"shop","vgName":"slow","deviceName":"","volumeType":"LVM"}`
		logOnDisk  = `"shop/log":{"pvcName":"log","pvcNameSpace":"shop","vgName":"","deviceName":"/dev/sdb","volumeType":"Device"}`
	)
	value := func(entries string) string { return `{"pvcAllocates":{` + entries + `}}` }
	data := priorities.Volume{Name: "data", Kind: priorities.KindLVM, Pool: "fast"}
	log := priorities.Volume{Name: "log", Kind: priorities.KindDevice, Pool: "/dev/sdb"}
	inline := priorities.Volume{Name: "scratch", Inline: true, Kind: priorities.KindLVM, Pool: "fast"}
	mount := priorities.Volume{Name: "cold", Kind: priorities.KindMountPoint, Pool: "/mnt/cold"}

	for name, test := range map[string]struct {
		earlier string
		volumes []priorities.Volume
		want    string
	}{
		"a group and a device":       {"", []priorities.Volume{data, inline, log, mount}, value(dataOnFast + "," + logOnDisk)},
		"nothing to tell":            {value(logOnDisk), []priorities.Volume{inline, mount}, ""},
		"a second attempt":           {value(dataOnSlow + "," + logOnDisk), []priorities.Volume{data}, value(dataOnFast + "," + logOnDisk)},
		"an unreadable earlier text": {"{", []priorities.Volume{data}, value(dataOnFast)},
	} {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Annotations: map[string]string{allocationKey: test.earlier}}}
		got, err := allocationAnnotation(pod, &priorities.Reservation{Volumes: test.volumes})
		if err != nil || got[allocationKey] != test.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, test.want)
		}
	}
}
