package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A yamlStream reads one YAML document as JSON. The YAML library parses only whole
// documents, so this cuts a list into pieces by its indentation and parses each:
//
//	apiVersion: v1    keys
//	items:
//	- kind: Pod       an item
//	- kind: Node      an item
//	kind: List        keys
//
// A cut in the wrong place, as within quotes or between an anchor and its alias,
// leaves a piece that does not parse. It cannot give other values.
type yamlStream struct {
	converter // holds the JSON of the current piece
	in        *input
	whole     bool // make no cuts

	started, done bool
	err           error
	sent          int // how much of the JSON was read

	piece []byte
	// keys holds the top-level keys so far, and is nil for a document that is a sequence.
	keys map[string]*yaml.Node
	// dash is the column of the items' dashes, and -1 outside the items.
	dash int
}

func (s *yamlStream) Read(p []byte) (int, error) {
	for s.sent == len(s.json) && s.err == nil {
		s.json, s.sent = s.json[:0], 0
		s.err = s.convertNext()
	}
	if s.err != nil {
		return 0, s.err
	}
	n := copy(p, s.json[s.sent:])
	s.sent += n
	return n, nil
}

func (s *yamlStream) convertNext() error {
	first := !s.started
	s.started = true
	switch {
	case s.done:
		return io.EOF
	case first && !s.whole && dashColumn(s.peekLine()) >= 0:
		s.json, s.dash = append(s.json, '['), dashColumn(s.peekLine())
		return nil
	case first || s.dash < 0:
		return s.convertKeys(first)
	default:
		return s.convertItem()
	}
}

// peekLine returns nil at the end of the document.
func (s *yamlStream) peekLine() []byte {
	line := s.in.peekLine()
	if len(line) == 0 || isSeparator(bytes.TrimPrefix(line, []byte(byteOrderMark))) || hasPrefix(line, logsStart) || hasPrefix(line, dumpTrailer) {
		return nil
	}
	return line
}

// takeWhile adds lines to the piece for as long as they belong to it.
func (s *yamlStream) takeWhile(belongs func(line []byte) bool) error {
	for line := s.peekLine(); line != nil && belongs(line); line = s.peekLine() {
		if len(s.piece)+len(line) > maxPiece {
			return fmt.Errorf("line %d: %w", s.in.line(), errLargeYAML)
		}
		// A file that was appended to another keeps its mark, which would hide a repeated key.
		s.piece = append(s.piece, bytes.TrimPrefix(line, []byte(byteOrderMark))...)
		s.in.skip(len(line))
	}
	return nil
}

// takeKeys takes the lines up to the first item, or else to the end of the document.
func (s *yamlStream) takeKeys() error {
	s.dash = -1
	afterItemsKey := false
	return s.takeWhile(func(line []byte) bool {
		switch {
		case s.whole || isBlank(line):
		case afterItemsKey && dashColumn(line) >= 0:
			s.dash = dashColumn(line)
		default:
			afterItemsKey = hasPrefix(line, "items:") && isBlank(line[len("items:"):])
		}
		return s.dash < 0
	})
}

func (s *yamlStream) convertKeys(first bool) error {
	s.newPiece()
	if err := s.takeKeys(); err != nil {
		return err
	}
	root, err := s.parse()
	if err != nil {
		return err
	}
	s.done = s.dash < 0
	if first && s.done {
		return s.value(root)
	}
	if !isTopLevelKeys(root) {
		return s.errorf(root, "expected a key of the list, such as kind")
	}
	if first {
		s.keys, s.json = map[string]*yaml.Node{}, append(s.json, '{')
	}
	if err := s.members(root, s.keys); err != nil {
		return err
	}
	if s.done {
		s.json = append(s.json, '}')
		return nil
	}
	// The piece ended with the key of the items, which so far has no value.
	if !bytes.HasSuffix(s.json, []byte(`"items":null`)) {
		return s.errorf(root, "the items cannot be told from the other keys")
	}
	s.json = append(s.json[:len(s.json)-len("null")], '[')
	return nil
}

func isTopLevelKeys(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle == 0 && n.Column == 1
}

func (s *yamlStream) convertItem() error {
	s.newPiece()
	err := s.takeWhile(func(line []byte) bool { return len(s.piece) == 0 || indentOf(line) > s.dash || isBlank(line) })
	if err != nil {
		return err
	}
	root, err := s.parse()
	if err != nil {
		return err
	}
	if root.Kind != yaml.SequenceNode {
		return s.errorf(root, "expected an item")
	}
	if err := s.elements(root); err != nil {
		return err
	}
	switch next := s.peekLine(); {
	case dashColumn(next) == s.dash:
		s.json = append(s.json, ',')
	case next == nil && s.keys == nil:
		s.json, s.done = append(s.json, ']'), true
	case next == nil:
		s.json, s.done = append(s.json, "]}"...), true
	case s.keys == nil || indentOf(next) > 0:
		return fmt.Errorf("line %d: the line is not indented as the items before it are", s.in.line())
	default:
		s.json, s.dash = append(s.json, ']'), -1
	}
	return nil
}

func (s *yamlStream) newPiece() { s.piece, s.firstLine = s.piece[:0], s.in.line() }

// parse returns the piece's one value.
func (s *yamlStream) parse() (*yaml.Node, error) {
	s.aliases.yamlBytes += int64(len(s.piece))
	decoder := yaml.NewDecoder(bytes.NewReader(s.piece))
	var document, more yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}, nil
	} else if err != nil {
		return nil, s.syntaxError(err)
	}
	// The library stops after a value in flow style, and leaves the rest unread.
	if err := decoder.Decode(&more); err == nil {
		return nil, fmt.Errorf("line %d: another document starts within the line", s.firstLine)
	} else if !errors.Is(err, io.EOF) {
		return nil, s.syntaxError(err)
	}
	return document.Content[0], nil
}

var libraryError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxError counts the library's line from the start of the input, and adds the likely cause.
func (s *yamlStream) syntaxError(err error) error {
	parts := libraryError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 if it names none
	problem := parts[2]
	atEnd := len(s.in.peek(1)) == 0
	switch {
	case strings.Contains(problem, "UTF-8") || strings.Contains(problem, "control characters") || strings.Contains(problem, "Unicode character"):
		problem += "; the input must be text in UTF-8, or in UTF-16 with a byte-order mark, and not compressed"
	case strings.Contains(problem, "unknown anchor") && !s.whole:
		problem += fmt.Sprintf("; in a list of more than %d MiB, an alias must be in the same item as its anchor", maxPiece>>20)
	case bytes.Contains(s.piece, []byte("\n\t")):
		problem += "; YAML is indented with spaces, not tabs"
	case bytes.Contains(s.piece, []byte(noBreakSpace)):
		problem += "; the text has no-break spaces, which YAML does not take for spaces"
	case hasPrefix(s.piece, "```"):
		problem += "; remove the Markdown fences around the text"
	case hasPrefix(s.piece, "//"):
		problem += "; a comment starts with #, not //"
	case atEnd && (!bytes.HasSuffix(s.piece, []byte("\n")) || strings.Contains(problem, "end of stream")):
		problem += "; the input may be truncated"
	}
	return fmt.Errorf("line %d: invalid YAML: %.400s", s.firstLine+max(line, 1)-1, problem)
}

func indentOf(line []byte) int {
	n := 0
	for n < len(line) && line[n] == ' ' {
		n++
	}
	return n
}

// isBlank is true of a comment, too.
func isBlank(line []byte) bool {
	text := bytes.TrimLeft(line, " \t")
	return len(text) == 0 || text[0] == '\n' || text[0] == '#'
}

// dashColumn returns -1 unless the line starts an item of a sequence.
func dashColumn(line []byte) int {
	column := indentOf(line)
	if text := line[column:]; hasPrefix(text, "- ") || hasPrefix(text, "-\n") {
		return column
	}
	return -1
}
