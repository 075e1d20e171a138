package usage

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

func imagesOf(node *v1.Node) []v1.ContainerImage {
	if node == nil {
		return nil
	}
	return node.Status.Images
}

func sameImage(a, b v1.ContainerImage) bool {
	return a.SizeBytes == b.SizeBytes && slices.Equal(a.Names, b.Names)
}

func (x *Index) replaceImages(b *immutable.Batch, row int32, old, images []v1.ContainerImage) {
	if slices.EqualFunc(old, images, sameImage) {
		return
	}
	for _, image := range old {
		for _, name := range image.Names {
			immutable.Edit(b, &x.images, name, func(sizes *immutable.Map[int32, int64]) { sizes.Delete(b, row) })
		}
	}
	// Of two images with one name the first counts, so it is written last.
	for _, image := range slices.Backward(images) {
		for _, name := range image.Names {
			x.images.Slot(b, name).Set(b, row, min(max(image.SizeBytes, 0), maxAmount))
		}
	}
}
