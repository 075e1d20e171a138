// Package manifest reads Kubernetes objects as kubectl and people save them,
// and writes them back. It fills and prints any policy's Objects struct.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// maxListDepth bounds lists within lists, each level of which is parsed anew.
const maxListDepth = 4

// A Set holds the objects of the kinds that the policies read. The zero Set is
// empty.
type Set struct {
	// Progress, if set, is told of each object as it is read and decoded.
	Progress func(stage string, objects int)

	count   int
	encoded map[string][]encoded // by kind
	decoded map[reflect.Type]reflect.Value
}

// An encoded object waits until a policy asks for its kind.
type encoded struct {
	source, namespace, name string
	json                    json.RawMessage
}

type header struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Namespace    string `json:"namespace"`
		Name         string `json:"name"`
		GenerateName string `json:"generateName"`
	} `json:"metadata"`
	Items []json.RawMessage `json:"items"`
}

// Read adds the objects in a stream of YAML or JSON documents. Errors start
// with source.
func (s *Set) Read(source string, r io.Reader) error {
	next := documents(r)
	for n := 1; ; n++ {
		document, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = s.add(source, document, metav1.TypeMeta{}, 0)
		}
		if err != nil {
			return fmt.Errorf("%s: document %d: %w", source, n, err)
		}
	}
}

// add takes an object or a list. The items of a typed list, such as a PodList,
// may leave out what is implied.
func (s *Set) add(source string, value json.RawMessage, implied metav1.TypeMeta, depth int) error {
	var h header
	var err error
	switch {
	case len(value) == 0 || string(value) == "null":
		return nil
	case bytes.HasPrefix(value, []byte("[")):
		h.Kind, err = "List", kubejson.Unmarshal(value, &h.Items)
	case bytes.HasPrefix(value, []byte("{")):
		err = kubejson.Unmarshal(value, &h)
	default:
		return errors.New("not a Kubernetes object: save with kubectl's -o yaml or -o json")
	}
	h.APIVersion, h.Kind = cmp.Or(h.APIVersion, implied.APIVersion), cmp.Or(h.Kind, implied.Kind)
	itemKind, isList := strings.CutSuffix(h.Kind, "List")
	k, known := lookUp(h.TypeMeta)
	switch {
	case h.Kind != "" && !isList && !known:
		return checkUnknownKind(h.TypeMeta)
	case err != nil:
		return err
	case h.Kind == "":
		return errors.New("the object has no kind")
	case isList:
		return s.addItems(source, h.Items, metav1.TypeMeta{APIVersion: h.APIVersion, Kind: itemKind}, depth+1)
	}
	object := encoded{source: source, name: h.Metadata.Name, json: value}
	if object.name == "" && h.Metadata.GenerateName != "" {
		object.name = fmt.Sprint(h.Metadata.GenerateName, len(s.encoded[h.Kind])+1)
	}
	if object.name == "" && h.Kind != "KubeSchedulerConfiguration" {
		return fmt.Errorf("the %s has no metadata.name", h.Kind)
	}
	if k.namespaced {
		object.namespace = cmp.Or(h.Metadata.Namespace, metav1.NamespaceDefault)
	}
	if s.encoded == nil {
		s.encoded = map[string][]encoded{}
	}
	s.encoded[h.Kind], s.decoded = append(s.encoded[h.Kind], object), nil
	s.count++
	s.report("reading", s.count)
	return nil
}

func (s *Set) addItems(source string, items []json.RawMessage, implied metav1.TypeMeta, depth int) error {
	if depth > maxListDepth {
		return fmt.Errorf("lists are nested more than %d deep", maxListDepth)
	}
	if implied.Kind == "" {
		implied.APIVersion = ""
	}
	for i, item := range items {
		if err := s.add(source, item, implied, depth); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

// Has reports whether the set holds an object of any of these kinds.
func (s *Set) Has(kinds ...string) bool {
	for _, kind := range kinds {
		if len(s.encoded[kind]) > 0 {
			return true
		}
	}
	return false
}

func (s *Set) report(stage string, objects int) {
	if s.Progress != nil {
		s.Progress(stage, objects)
	}
}
