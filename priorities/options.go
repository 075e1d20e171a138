package priorities

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Strategy says which volume group a claim takes, and which nodes score best.
type Strategy string

const (
	// Binpack prefers the tightest fit.
	Binpack Strategy = "binpack"
	// Spread prefers the loosest. Carina's word for it, "spreadout", is accepted too.
	Spread Strategy = "spread"
)

func (s Strategy) spreads() bool { return s == Spread || s == "spreadout" }

const (
	defaultWeight = 5
	maxWeight     = 10
)

// Options are open-local's settings. The zero value is its default.
type Options struct {
	// Strategy, if empty, is Binpack.
	Strategy Strategy `json:"strategy,omitempty"`
	// AntiAffinityWeights, each from 0 to 10, are what [NodeAntiAffinity] awards.
	AntiAffinityWeights map[Kind]int64 `json:"antiAffinityWeights,omitempty"`
	// ScoreByFreeSpace makes [CapacityMatch] measure a volume group by what is free
	// in it. Otherwise, as in open-local, a full group ties with an empty one of the
	// same size.
	ScoreByFreeSpace bool `json:"scoreByFreeSpace,omitempty"`
	// PrioritizeFuncs are added up to score a node, and explained under their
	// keys. If nil, they are [DefaultPrioritizeFuncs].
	PrioritizeFuncs map[string]PrioritizeFunc `json:"-"`
}

// Validate reports a fault in the options, as [Snapshot.Evaluate] would.
func (o Options) Validate() error {
	if o.Strategy != "" {
		if _, err := ParseStrategy(string(o.Strategy)); err != nil {
			return err
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(o.AntiAffinityWeights)) {
		if err := validateWeight(kind, o.AntiAffinityWeights[kind]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.PrioritizeFuncs)) {
		if o.PrioritizeFuncs[name] == nil {
			return fmt.Errorf("%w: priority %q is nil", ErrInvalidOptions, name)
		}
	}
	return nil
}

// ParseStrategy reads open-local's flag scheduler-strategy. An error wraps
// [ErrInvalidOptions].
func ParseStrategy(flag string) (Strategy, error) {
	switch s := Strategy(flag); {
	case s == Binpack:
		return Binpack, nil
	case s.spreads():
		return Spread, nil
	default:
		return "", fmt.Errorf("%w: strategy %q is neither %s nor %s", ErrInvalidOptions, flag, Binpack, Spread)
	}
}

// ParseAntiAffinityWeights reads open-local's flag enabled-node-anti-affinity, such
// as "MountPoint=8,Device". A weight left out is 5, and the last repeat of a type
// wins. An error wraps [ErrInvalidOptions].
func ParseAntiAffinityWeights(flag string) (map[Kind]int64, error) {
	if flag == "" {
		return nil, nil
	}
	weights := map[Kind]int64{}
	for entry := range strings.SplitSeq(flag, ",") {
		kind, text, given := strings.Cut(entry, "=")
		weight, err := strconv.ParseInt(text, 10, 64)
		if !given {
			weight = defaultWeight
		} else if err != nil {
			return nil, fmt.Errorf("%w: the anti-affinity weight in %q is not a whole number", ErrInvalidOptions, entry)
		}
		if err := validateWeight(Kind(kind), weight); err != nil {
			return nil, err
		}
		weights[Kind(kind)] = weight
	}
	return weights, nil
}

func validateWeight(kind Kind, weight int64) error {
	if !slices.Contains([]Kind{KindMountPoint, KindDevice, KindLVM, kindQuota}, kind) {
		return fmt.Errorf("%w: anti-affinity type %q is not MountPoint, Device, LVM or Quota", ErrInvalidOptions, kind)
	}
	if weight < 0 || weight > maxWeight {
		return fmt.Errorf("%w: the anti-affinity weight of %s is %d, outside 0 to %d", ErrInvalidOptions, kind, weight, maxWeight)
	}
	return nil
}
