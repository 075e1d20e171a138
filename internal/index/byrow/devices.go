package byrow

import v1 "k8s.io/api/core/v1"

// Devices is what the policy for resources needs to know of the one for devices. Like
// [PreFilters], it is embedded in the options under an unexported name, for package cluster to set.
type Devices struct {
	// Allocated is set if another filter judges the extended resources that a DeviceClass backs.
	Allocated bool
	// Counter, unless nil, returns for such a resource how many devices a node has, and how many
	// of those are allocated. It returns nil if it cannot tell.
	Counter func(v1.ResourceName) func(node string) (total, allocated int64)
}

func (d *Devices) setDevices(devices Devices) { *d = devices }

// SetDevices sets the [Devices] that the options embed.
func SetDevices(options interface{ setDevices(Devices) }, devices Devices) {
	options.setDevices(devices)
}
