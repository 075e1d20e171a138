package dump

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A preparer readies parsed YAML for the library's decoder, which differs from kubectl
// on booleans, dates and repeated keys, and does not bound the size of aliases.
type preparer struct {
	// aliasBytes is what aliases may still stand for, beyond aliasAllowance. It spans all
	// inputs, so that many small documents cannot add up to a blow-up.
	aliasBytes *int64
	// anchors are those of the document so far.
	anchors map[string]*yaml.Node
	// linesBefore turns a node's line into one of the input.
	linesBefore int
}

// yaml11Booleans are strings to the library, which follows YAML 1.2, but not to kubectl.
var yaml11Booleans = map[string]string{
	"y": "true", "Y": "true", "yes": "true", "Yes": "true", "YES": "true", "on": "true", "On": "true", "ON": "true",
	"n": "false", "N": "false", "no": "false", "No": "false", "NO": "false", "off": "false", "Off": "false", "OFF": "false",
}

func (p *preparer) errorf(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", p.linesBefore+n.Line, fmt.Errorf(format, args...))
}

// prepare changes a node and all below it. It may come to a node again through an alias.
func (p *preparer) prepare(n *yaml.Node, depth int, inAlias bool) error {
	if inAlias {
		const punctuation = 4
		*p.aliasBytes -= int64(len(n.Value) + punctuation)
	}
	switch {
	case depth == maxYAMLDepth:
		return p.errorf(n, "values are nested more than %d deep, or an anchor contains its own alias", maxYAMLDepth)
	case inAlias && *p.aliasBytes < -aliasAllowance:
		return p.errorf(n, "%w", errAliases)
	case n.Kind == yaml.AliasNode:
		if err := p.prepare(n.Alias, depth+1, true); err != nil {
			return err
		}
		*n, n.Anchor = *n.Alias, "" // The library would refuse many aliases that are within the limit.
		return nil
	case n.Tag == "!!float" && slices.Contains([]string{"inf", "nan"}, strings.ToLower(strings.TrimLeft(n.Value, "+-."))):
		return p.errorf(n, "%s is not a finite number: put it in quotes", n.Value)
	case n.Tag == "!!timestamp":
		n.Tag = "!!str"
	case n.Style == 0 && yaml11Booleans[n.Value] != "":
		n.Tag, n.Value = "!!bool", yaml11Booleans[n.Value]
	}
	if n.Anchor != "" && !inAlias {
		p.anchors[n.Anchor] = n
	}
	for _, child := range n.Content {
		if err := p.prepare(child, depth+1, inAlias); err != nil {
			return err
		}
	}
	if n.Kind == yaml.MappingNode {
		return p.prepareKeys(n, depth == 0)
	}
	return nil
}

// prepareKeys leaves a map with distinct strings as its keys, and one merge at most.
func (p *preparer) prepareKeys(mapping *yaml.Node, topLevel bool) error {
	var own, merged []*yaml.Node
	places := map[string]int{} // of the values in own
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Kind != yaml.ScalarNode:
			return p.errorf(key, "a key is a map or a list; if this is a template, render it first")
		case strings.HasPrefix(key.Value, noBreakSpace): // it would look like an unknown field
			return p.errorf(key, "the line is indented with no-break spaces, which YAML does not take for spaces")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
			continue
		case key.Tag == "!!merge":
			merged = append(merged, value)
			continue
		case key.Tag != "!!str": // JSON has no other keys than strings
			var name any
			_ = key.Decode(&name) // a key with a wrong tag becomes an unknown one
			key = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: fmt.Sprint(name), Line: key.Line}
		}
		place, repeated := places[key.Value]
		switch {
		case !repeated:
			places[key.Value], own = len(own)+1, append(own, key, value)
		case topLevel || key.Value == "kind" || own[place].Kind != yaml.ScalarNode || value.Kind != yaml.ScalarNode:
			return p.errorf(key, "%w", errRepeatedKey(key.Value))
		default: // Charts often repeat a label, and kubectl keeps the last.
			own[place] = value
		}
	}
	mapping.Content = withMerges(own, merged)
	return nil
}

func errRepeatedKey(key string) error {
	return fmt.Errorf("the key %.80q is given twice; if files were joined, put a line of --- between them", key)
}

// withMerges returns a map's content. The library compares each key with every other,
// so a large map goes to it as a merge of small ones.
func withMerges(own, merged []*yaml.Node) []*yaml.Node {
	const maxNodes = 2 * 100
	if len(own) > maxNodes {
		var parts []*yaml.Node
		for part := range slices.Chunk(own, maxNodes) {
			parts = append(parts, &yaml.Node{Kind: yaml.MappingNode, Content: part})
		}
		own, merged = nil, append(parts, merged...)
	}
	if len(merged) == 0 {
		return own
	}
	return append(own, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!merge", Value: "<<"}, &yaml.Node{Kind: yaml.SequenceNode, Content: merged})
}
