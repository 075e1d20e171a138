package dump_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

const benchNodes, benchPods = 100, 3000

// BenchmarkRead reads a List of copies of a real node and pod, as kubectl writes it.
// The baseline decodes the document, and then each item, with the API machinery.
func BenchmarkRead(b *testing.B) {
	asJSON, asYAML := kubectlList(b)
	for _, format := range []struct {
		name string
		text []byte
	}{{"typical", asJSON}, {"yaml", asYAML}} {
		b.Run(format.name+"/ours", func(b *testing.B) {
			b.SetBytes(int64(len(format.text)))
			b.ReportAllocs()
			for b.Loop() {
				var r dump.Reader
				if err := r.Read(b.Context(), "dump", bytes.NewReader(format.text)); err != nil || len(r.Objects().Pods) != benchPods {
					b.Fatal(err)
				}
			}
		})
		b.Run(format.name+"/baseline", func(b *testing.B) {
			b.SetBytes(int64(len(format.text)))
			b.ReportAllocs()
			for b.Loop() {
				if objects, err := readWithMachinery(format.text); err != nil || len(objects) != benchNodes+benchPods {
					b.Fatal(err)
				}
			}
		})
	}
}

func readWithMachinery(text []byte) (objects []metav1.Object, err error) {
	var list struct{ Items []json.RawMessage }
	if err := kubeyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096).Decode(&list); err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		var t metav1.TypeMeta
		if err := kubejson.Unmarshal(item, &t); err != nil {
			return nil, err
		}
		var object metav1.Object = new(v1.Pod)
		if t.Kind == "Node" {
			object = new(v1.Node)
		}
		if err := kubejson.Unmarshal(item, object); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func kubectlList(b *testing.B) (asJSON, asYAML []byte) {
	content, err := os.ReadFile("testdata/node-and-pod.yaml")
	if err != nil {
		b.Fatal(err)
	}
	node, pod, _ := strings.Cut(string(content), "---\n")
	var items []string
	for i := range benchNodes {
		items = append(items, strings.ReplaceAll(node, "NODE", fmt.Sprint("node-", i)))
	}
	for i := range benchPods {
		items = append(items, strings.NewReplacer("NODE", fmt.Sprint("node-", i%benchNodes), "POD", fmt.Sprint("pod-", i)).Replace(pod))
	}
	asYAML = []byte(listYAML(items...))
	compact, err := yaml.YAMLToJSON(asYAML)
	if err != nil {
		b.Fatal(err)
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, compact, "", "    "); err != nil {
		b.Fatal(err)
	}
	return indented.Bytes(), asYAML
}
