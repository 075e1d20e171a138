package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/yaml"
	sigsyaml "sigs.k8s.io/yaml"
)

// documents returns a function that gives a stream's next document as JSON, and
// at the end io.EOF.
func documents(r io.Reader) func() (json.RawMessage, error) {
	const lookAhead = 4096
	stream, _, isJSON := yaml.GuessJSONStream(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), lookAhead)
	if isJSON {
		decoder := yaml.NewYAMLOrJSONDecoder(stream, lookAhead)
		return func() (json.RawMessage, error) {
			var document compacted
			err := decoder.Decode(&document)
			return document.Bytes(), err
		}
	}
	// That decoder lets a repeated key win, so of two YAML files joined without a
	// separator it would drop the first without a word.
	reader := yaml.NewYAMLReader(bufio.NewReader(stream))
	return func() (json.RawMessage, error) {
		text, err := reader.Read()
		if err != nil {
			return nil, err
		}
		document, err := sigsyaml.YAMLToJSONStrict(text)
		if err != nil {
			if faults := strings.Split(err.Error(), "\n"); len(faults) > 1 {
				return nil, fmt.Errorf("%s; if files were joined, put a line of --- between them", strings.TrimSpace(faults[1]))
			}
		}
		return document, err
	}
}

// compacted is JSON without its indentation, which is over half of a dump.
type compacted struct{ bytes.Buffer }

func (c *compacted) UnmarshalJSON(text []byte) error {
	c.Reset()
	return json.Compact(&c.Buffer, text)
}
