package localstorage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Carina keeps its configuration under this key of the ConfigMap of this name,
// which it installs in kube-system. Its Helm chart calls it RELEASE-csi-config.
const (
	ConfigMapName = "carina-csi-config"
	ConfigMapKey  = "config.json"
)

// Config is the part of Carina's configuration that affects scheduling. The zero Config
// uses [Binpack], and treats every group as an LVM group.
type Config struct {
	// Strategy also applies to other drivers' volumes.
	Strategy      Strategy       `json:"schedulerStrategy,omitempty"`
	DiskSelectors []DiskSelector `json:"diskSelector,omitempty"`
}

// A Strategy says which nodes score best. Letter case does not matter, and
// open-local's "spread" means Spreadout. In a [Config], as in Carina, any other value
// means Binpack.
type Strategy string

const (
	// Binpack prefers the node that the pod leaves fullest.
	Binpack Strategy = "binpack"
	// Spreadout prefers the node that the pod leaves emptiest.
	Spreadout Strategy = "spreadout"
)

// A DiskSelector says how one disk group is managed.
type DiskSelector struct {
	Name   string     `json:"name"`
	Policy DiskPolicy `json:"policy"`
}

// A DiskPolicy is a way to manage a group. Letter case does not matter, and any
// other value means PolicyLVM.
type DiskPolicy string

const (
	// PolicyLVM pools the group's disks.
	PolicyLVM DiskPolicy = "LVM"
	// PolicyRaw puts each volume on one disk.
	PolicyRaw DiskPolicy = "RAW"
	// PolicyHost makes directories, for which there is no capacity to check.
	PolicyHost DiskPolicy = "HOST"
)

// ParseConfig reads Carina's config.json. Keys match in any letter case, and
// unknown ones are ignored. Carina does not know the strategy "spread", so in its own
// file that means Binpack. An error wraps [ErrInvalidOptions].
func ParseConfig(data []byte) (*Config, error) {
	config := new(Config)
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), config); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrInvalidOptions, ConfigMapKey, err)
	}
	if config.Strategy.is("spread") {
		config.Strategy = Binpack
	}
	return config, nil
}

func (s Strategy) is(other Strategy) bool { return strings.EqualFold(string(s), string(other)) }

func (s Strategy) spreads() bool { return s.is(Spreadout) || s.is("spread") }

func (d DiskSelector) is(policy DiskPolicy) bool {
	return strings.EqualFold(string(d.Policy), string(policy))
}

// lists reports whether a selector of this policy has the name in lower case.
func (c *Config) lists(name string, policy DiskPolicy) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(c.DiskSelectors, func(d DiskSelector) bool { return d.Name == name && d.is(policy) })
}

// resolve returns the group that a class means by name, and the kind of its pools.
func (c *Config) resolve(name string) (string, Kind) {
	spelledAsListed := slices.ContainsFunc(c.DiskSelectors, func(d DiskSelector) bool { return d.Name == name && !d.is(PolicyRaw) })
	if !spelledAsListed {
		name = strings.ToLower(name)
		if name == "ssd" || name == "hdd" {
			name = "carina-vg-" + name
		}
	}
	if c.lists(name, PolicyRaw) {
		return name, KindRawDisk
	}
	return name, KindDiskGroup
}
