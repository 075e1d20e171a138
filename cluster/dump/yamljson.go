package dump

import (
	"fmt"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// A converter writes parsed YAML as JSON, with the values that kubectl would give
// it. The library's own conversion bounds the number of aliases but not their
// size, and cannot tell a repeated key from one that overrides a merge.
type converter struct {
	json      []byte
	aliases   *aliasBudget
	firstLine int

	depth      int
	aliasDepth int
}

// yaml11Booleans are strings to the library, which follows YAML 1.2, but not to kubectl.
var yaml11Booleans = map[string]string{
	"y": "true", "Y": "true", "yes": "true", "Yes": "true", "YES": "true", "on": "true", "On": "true", "ON": "true",
	"n": "false", "N": "false", "no": "false", "No": "false", "NO": "false", "off": "false", "Off": "false", "OFF": "false",
}

func (c *converter) errorf(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", c.firstLine+n.Line-1, fmt.Errorf(format, args...))
}

// visit calls write with the node, or with the one that it is an alias of.
func (c *converter) visit(n *yaml.Node, write func(*yaml.Node) error) error {
	if c.depth == maxYAMLDepth {
		return c.errorf(n, "values are nested more than %d deep, or an anchor contains its own alias", maxYAMLDepth)
	}
	depth, aliasDepth := c.depth, c.aliasDepth
	c.depth++
	if n.Kind == yaml.AliasNode {
		n = n.Alias
		c.aliasDepth++
	}
	if c.aliasDepth > 0 {
		const punctuation = 4
		if err := c.aliases.spend(len(n.Value) + punctuation); err != nil {
			return c.errorf(n, "%w", err)
		}
	}
	err := write(n)
	c.depth, c.aliasDepth = depth, aliasDepth
	return err
}

func (c *converter) value(n *yaml.Node) error {
	return c.visit(n, func(n *yaml.Node) (err error) {
		switch n.Kind {
		case yaml.MappingNode:
			c.json = append(c.json, '{')
			err = c.members(n, map[string]*yaml.Node{})
			c.json = append(c.json, '}')
		case yaml.SequenceNode:
			c.json = append(c.json, '[')
			err = c.elements(n)
			c.json = append(c.json, ']')
		default:
			err = c.scalar(n)
		}
		return err
	})
}

func (c *converter) elements(sequence *yaml.Node) error {
	for i, element := range sequence.Content {
		if i > 0 {
			c.json = append(c.json, ',')
		}
		if err := c.value(element); err != nil {
			return err
		}
	}
	return nil
}

// members writes a mapping's keys and values, and adds the keys to those written.
func (c *converter) members(mapping *yaml.Node, written map[string]*yaml.Node) error {
	return c.eachMember(mapping, false, func(key string, at, value *yaml.Node, merged bool) error {
		switch earlier := written[key]; {
		case earlier != nil && merged:
			return nil
		case earlier != nil && c.depth > 1 && sameScalar(earlier, value): // Charts often repeat a label.
			return nil
		case earlier != nil:
			return c.errorf(at, "the key %.80q is given twice; if files were joined, put a line of --- between them", key)
		case len(written) > 0:
			c.json = append(c.json, ',')
		}
		written[key] = value
		c.json = append(appendString(c.json, key), ':')
		return c.value(value)
	})
}

func sameScalar(a, b *yaml.Node) bool {
	return a.Kind == yaml.ScalarNode && b.Kind == yaml.ScalarNode && a.Value == b.Value && a.Tag == b.Tag
}

type memberFunc func(key string, at, value *yaml.Node, merged bool) error

// eachMember yields a mapping's own members, and then those that it merges with
// "<<". That is the order in which they take precedence.
func (c *converter) eachMember(mapping *yaml.Node, merged bool, yield memberFunc) error {
	var merges []*yaml.Node
	for i := 0; i < len(mapping.Content); i += 2 {
		at, value := mapping.Content[i], mapping.Content[i+1]
		if at.Tag == "!!merge" {
			merges = append(merges, value)
			continue
		}
		key, err := c.key(at)
		if err == nil {
			err = yield(key, at, value, merged)
		}
		if err != nil {
			return err
		}
	}
	return c.merge(merges, yield)
}

func (c *converter) merge(sources []*yaml.Node, yield memberFunc) error {
	for _, source := range sources {
		err := c.visit(source, func(n *yaml.Node) error {
			switch n.Kind {
			case yaml.MappingNode:
				return c.eachMember(n, true, yield)
			case yaml.SequenceNode:
				return c.merge(n.Content, yield)
			default:
				return c.errorf(n, "<< merges a map, or a list of maps")
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// key returns a number or a boolean as its text, since JSON has no other keys than strings.
func (c *converter) key(n *yaml.Node) (key string, err error) {
	err = c.visit(n, func(n *yaml.Node) error {
		switch {
		case n.Kind != yaml.ScalarNode:
			return c.errorf(n, "a key is a map or a list; if this is a template, render it first")
		case strings.HasPrefix(n.Value, noBreakSpace): // it would pass for an unknown field
			return c.errorf(n, "the line is indented with no-break spaces, which YAML does not take for spaces")
		case isString(n):
			key = n.Value
			return nil
		}
		start := len(c.json)
		err := c.scalar(n)
		key, c.json = unquote(c.json[start:]), c.json[:start]
		return err
	})
	return key, err
}

func isString(n *yaml.Node) bool {
	switch n.Tag {
	case "!!null", "!!bool", "!!int", "!!float", "!!binary":
		return false
	default:
		return n.Style != 0 || len(n.Value) > len("yes") || yaml11Booleans[n.Value] == ""
	}
}

func (c *converter) scalar(n *yaml.Node) error {
	switch {
	case isString(n):
		c.json = appendString(c.json, n.Value)
	case n.Tag == "!!null":
		c.json = append(c.json, "null"...)
	case n.Tag == "!!str":
		c.json = append(c.json, yaml11Booleans[n.Value]...)
	case n.Style == 0 && n.Tag != "!!float" && jsontext.Value(n.Value).IsValid() && n.Value != "-0":
		c.json = append(c.json, n.Value...)
	default:
		return c.unusualScalar(n)
	}
	return nil
}

// unusualScalar has the library work out a value such as 0x1F, 1e3 or True.
func (c *converter) unusualScalar(n *yaml.Node) error {
	var value any
	if err := n.Decode(&value); err != nil {
		return c.errorf(n, "%.40q is not a valid %s", n.Value, n.Tag)
	}
	if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return c.errorf(n, "%.40s is not a finite number: put it in quotes", n.Value)
	}
	text, err := json.Marshal(value, lenient)
	c.json = append(c.json, text...)
	return err
}

func appendString(text []byte, value string) []byte {
	text, _ = jsontext.AppendQuote(text, value) // the parser has refused invalid UTF-8
	return text
}
