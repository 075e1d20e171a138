package e2e

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// An installation is what kubectl apply -k sends for one of the shipped directories.
type installation struct {
	documents string
	// pods are those of the Deployments, by the name of their container.
	pods       map[string]v1.PodSpec
	configMaps map[string]v1.ConfigMap
}

// render runs Kustomize on the directory of a shipped scheduler configuration, such
// as "plugins/scheduler.yaml". Any other than that default is chosen as the manual
// says, in the generator's files.
func render(config string) installation {
	dir, chosen := path.Split(config)
	files := filesys.MakeFsInMemory()
	for _, file := range must(filepath.Glob(filepath.Join(deployDir, dir, "*"))) {
		text := strings.Replace(string(must(os.ReadFile(file))), "scheduler.yaml=scheduler.yaml", "scheduler.yaml="+chosen, 1)
		mustSucceed(files.WriteFile("/"+filepath.Base(file), []byte(text)))
	}
	rendered := must(krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/"))

	in := installation{documents: string(must(rendered.AsYaml())), pods: map[string]v1.PodSpec{}, configMaps: map[string]v1.ConfigMap{}}
	for _, object := range rendered.Resources() {
		switch document := must(object.AsYAML()); object.GetKind() {
		case "Deployment":
			pod := decode[appsv1.Deployment](document).Spec.Template.Spec
			in.pods[pod.Containers[0].Name] = pod
		case "ConfigMap":
			in.configMaps[object.GetName()] = decode[v1.ConfigMap](document)
		}
	}
	return in
}

func mustSucceed(err error) { must(struct{}{}, err) }

func decode[T any](document []byte) (object T) {
	mustSucceed(yaml.UnmarshalStrict(document, &object))
	return object
}

func (in installation) scheduler() v1.PodSpec { return in.pods["scheduler"] }

// mountedFile returns what the pod's container finds at this path, in a ConfigMap.
func (in installation) mountedFile(pod v1.PodSpec, file string) string {
	for _, mount := range pod.Containers[0].VolumeMounts {
		for _, volume := range pod.Volumes {
			if volume.Name == mount.Name && volume.ConfigMap != nil && mount.MountPath == path.Dir(file) {
				return in.configMaps[volume.ConfigMap.Name].Data[path.Base(file)]
			}
		}
	}
	panic(fmt.Sprintf("no ConfigMap is mounted for %s", file))
}

// install applies all that is rendered for a shipped scheduler configuration.
func (c *cluster) install(config string) { c.apply(render(config).documents) }

// fromManual returns what the pattern's group matches in docs/install.md, so that a
// test follows the steps that a user reads.
func fromManual(pattern string) string {
	match := regexp.MustCompile(pattern).FindStringSubmatch(string(must(os.ReadFile("../../../../docs/install.md"))))
	if match == nil {
		panic("docs/install.md has nothing like " + pattern)
	}
	return match[1]
}
