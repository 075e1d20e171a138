package nodefit

import (
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// A node scores 0 up to this many bytes of the pod's images, and 100 from this
// many for each image.
const (
	fewImageBytes  = 23 << 20
	manyImageBytes = 1000 << 20
)

// scoreImages prefers nodes that have the pod's images. An image counts by its
// size times the share of nodes that have it, so that a rare one does not draw
// every replica to one node.
func (e *Evaluation) scoreImages(rows nodeset.Rows, scores []uint8) {
	images, present := imagesOf(e.pod), make([]int64, e.nodes.Size())
	for _, image := range images {
		sizes := e.index.Usage.Image(image)
		share := float64(sizes.Len()) / float64(e.nodes.Len())
		bytes := int64(float64(e.imageSize(sizes)) * share)
		for row := range sizes.Keys() {
			present[row] = amount.Add(present[row], bytes)
		}
	}
	many := manyImageBytes * int64(len(images))
	for row := range rows.All() {
		if bytes := min(present[row], many); bytes > fewImageBytes {
			scores[row] = uint8(maxScore * (bytes - fewImageBytes) / (many - fewImageBytes))
		}
	}
}

// imageSize returns the size that the first node by name reports. Nodes can
// disagree, and kube-scheduler believes whichever it saw first.
func (e *Evaluation) imageSize(sizes immutable.Map[int32, int64]) int64 {
	first, size := "", int64(-1)
	for row, reported := range sizes.All() {
		if name := e.nodes.Name(row); size < 0 || name < first {
			first, size = name, reported
		}
	}
	return max(size, 0)
}

// imagesOf returns the image of each container and image volume, with its tag.
func imagesOf(pod *v1.Pod) []string {
	var images []string
	add := func(image string) {
		if strings.LastIndex(image, ":") <= strings.LastIndex(image, "/") {
			image += ":latest"
		}
		images = append(images, image)
	}
	for _, containers := range [][]v1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			add(containers[i].Image)
		}
	}
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].Image; source != nil {
			add(source.Reference)
		}
	}
	return images
}
