// Package manifest writes any policy's Objects struct as YAML, and reads that back
// for the library's own tests. Users' files are for package cluster/dump, which no
// policy or kit may import.
package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/schedpolicy/schedpolicy/internal/kinds"
)

// A Set holds the objects of the kinds that the policies read. The zero Set is
// empty.
type Set struct {
	encoded map[string][]encoded // by kind
}

// An encoded object waits until a policy asks for its kind.
type encoded struct {
	source, namespace, name string
	json                    json.RawMessage
}

// Read adds the objects, Lists and arrays in a stream of YAML or JSON documents. Errors
// start with source.
func (s *Set) Read(source string, r io.Reader) error {
	const lookAhead = 4096
	decoder := yaml.NewYAMLOrJSONDecoder(r, lookAhead)
	for n := 1; ; n++ {
		var document json.RawMessage
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = s.add(source, document)
		}
		if err != nil {
			return fmt.Errorf("%s: document %d: %w", source, n, err)
		}
	}
}

func (s *Set) add(source string, value json.RawMessage) error {
	if len(value) == 0 || string(value) == "null" {
		return nil
	}
	if value[0] == '[' {
		value = fmt.Appendf(nil, `{"kind":"List","items":%s}`, value)
	}
	var header struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
		Items []json.RawMessage `json:"items"`
	}
	if err := kubejson.Unmarshal(value, &header); err != nil {
		return err
	}
	if header.Kind == "List" {
		for i, item := range header.Items {
			if err := s.add(source, item); err != nil {
				return fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return nil
	}
	k, known := kinds.Named(header.Kind)
	if !known {
		return fmt.Errorf("no policy reads the kind %q", header.Kind)
	}
	object := encoded{source: source, name: header.Metadata.Name, json: value}
	if k.Namespaced {
		object.namespace = cmp.Or(header.Metadata.Namespace, metav1.NamespaceDefault)
	}
	if s.encoded == nil {
		s.encoded = map[string][]encoded{}
	}
	s.encoded[header.Kind] = append(s.encoded[header.Kind], object)
	return nil
}
