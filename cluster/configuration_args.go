package cluster

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

// setArgs reads one plugin's args. It skips those of plugins that decide nothing here.
func (p *Profile) setArgs(plugin string, args []byte) error {
	switch cmp.Or(twins[plugin], plugin) {
	case byrow.NodeResourcesFit:
		return p.setFitArgs(args)
	case byrow.BalancedAllocation:
		var balanced struct {
			Resources []nodefit.ResourceWeight `json:"resources"`
		}
		err := kubejson.Unmarshal(args, &balanced)
		for _, r := range balanced.Resources {
			p.NodeFit.BalancedResources = append(p.NodeFit.BalancedResources, r.Name)
		}
		return err
	case byrow.NodeAffinity:
		return kubejson.Unmarshal(args, &p.NodeFit)
	case byrow.InterPodAffinity:
		return kubejson.Unmarshal(args, &p.PodAffinity)
	case byrow.VolumeBinding:
		return kubejson.Unmarshal(args, &p.VolumeFit)
	case byrow.PodTopologySpread:
		return kubejson.Unmarshal(args, &p.TopologySpread)
	case prioritiesPlugin:
		return kubejson.Unmarshal(args, &p.OpenLocal)
	case localStoragePlugin:
		var storage struct {
			GracePeriod metav1.Duration       `json:"gracePeriod"`
			Strategy    localstorage.Strategy `json:"strategy"`
		}
		err := kubejson.Unmarshal(args, &storage)
		p.LocalStorage.GracePeriod, p.LocalStorage.Strategy = storage.GracePeriod.Duration, storage.Strategy
		return err
	default:
		return nil
	}
}

// setFitArgs also lifts the shape, which these args hold one level deeper.
func (p *Profile) setFitArgs(args []byte) error {
	if err := kubejson.Unmarshal(args, &p.NodeFit); err != nil {
		return err
	}
	var fit struct {
		ScoringStrategy struct {
			RequestedToCapacityRatio struct {
				Shape []nodefit.ShapePoint `json:"shape"`
			} `json:"requestedToCapacityRatio"`
		} `json:"scoringStrategy"`
	}
	err := kubejson.Unmarshal(args, &fit)
	if p.NodeFit.ScoringStrategy.Type == nodefit.RequestedToCapacityRatio {
		p.NodeFit.ScoringStrategy.Shape = fit.ScoringStrategy.RequestedToCapacityRatio.Shape
	}
	return err
}
