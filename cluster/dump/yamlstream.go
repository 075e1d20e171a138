package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
)

// pieceSize is the least YAML between two cuts, so most files are parsed whole.
const pieceSize = 32 << 10

// A yamlStream reads one YAML document as JSON. The YAML library parses only whole
// documents, so this cuts a long list between its items, and makes each piece a list:
//
//	apiVersion: v1        items:
//	items:                - []          added, with the anchors of earlier pieces
//	- kind: Node          - kind: Pod
//	- kind: Pod           kind: List
//
// A cut in the wrong place, as within quotes, leaves a piece that does not parse. It
// cannot give other values.
type yamlStream struct {
	preparer
	in   *input
	json bytes.Buffer
	err  error

	piece []byte
	read  int  // the bytes of all pieces
	more  bool // whether another piece follows
	// dash is the column of the items' dashes, and -1 outside the items.
	dash int
	// keys holds the list's other keys until its end.
	keys map[string]any
}

func (p *parser) streamYAML() error {
	s := &yamlStream{in: p.in, dash: -1, keys: map[string]any{}}
	s.aliasBytes, s.anchors = &p.reader.aliasBytes, map[string]*yaml.Node{}
	err := p.walk(s)
	return cmp.Or(s.err, err)
}

func (s *yamlStream) Read(p []byte) (int, error) {
	if s.json.Len() == 0 && s.err == nil && (s.read == 0 || s.more) {
		s.err = s.convertPiece()
	}
	return s.json.Read(p)
}

func (s *yamlStream) convertPiece() (err error) {
	first, line := s.read == 0, s.in.line
	if s.more, err = s.takePiece(); err != nil {
		return err
	}
	value, err := s.decode(first, line)
	if err != nil {
		return err
	}
	if first && !s.more {
		err = json.MarshalWrite(&s.json, value, sorted)
	} else {
		err = s.writeItems(value, first)
	}
	if err != nil {
		return fmt.Errorf("from line %d: %w", line, err)
	}
	return nil
}

// takePiece takes the lines up to the next cut, and reports whether the document goes on.
func (s *yamlStream) takePiece() (more bool, err error) {
	s.piece = s.piece[:0]
	itemsMayStart := s.read == 0
	for {
		whole := s.in.peekLine()
		// A file that was appended to another keeps its mark, which would hide a repeated key.
		line := bytes.TrimPrefix(whole, []byte(byteOrderMark))
		switch column := dashColumn(line); {
		case len(whole) == 0 || isSeparator(line) || hasPrefix(line, logsStart) || hasPrefix(line, dumpTrailer):
			return false, nil
		case column >= 0 && column == s.dash && len(s.piece) >= pieceSize:
			return true, nil
		case len(line) > maxPiece || len(s.piece)+len(line) > pieceSize+maxPiece:
			return false, fmt.Errorf("line %d: %w", s.in.line, errLargeYAML)
		case isBlank(line):
		case itemsMayStart && column >= 0:
			s.dash, itemsMayStart = column, false
		case indentOf(line) <= s.dash && column != s.dash, s.dash < 0:
			s.dash, itemsMayStart = -1, hasPrefix(line, "items:") && isBlank(line[len("items:"):])
		}
		s.piece, s.read = append(s.piece, line...), s.read+len(whole)
		s.in.skip(len(whole))
	}
}

// decode returns the piece's value. The piece starts in that line of the input.
func (s *yamlStream) decode(first bool, line int) (value any, err error) {
	*s.aliasBytes += aliasFactor * int64(len(s.piece))
	s.linesBefore = line - 1
	var start string
	var anchors []string
	if !first {
		anchors = s.anchorsInUse()
		start = "items:\n" + strings.Repeat(" ", indentOf(s.piece)) + "- ["
		for _, name := range anchors {
			start += "&" + name + " 0, "
		}
		start, s.linesBefore = start+"]\n", line-3
	}
	root, err := parseYAML(start, s.piece)
	if err != nil {
		// With empty lines before the piece, the library counts lines as the input does.
		_, err = parseYAML(strings.Repeat("\n", max(s.linesBefore, 0))+start, s.piece)
		return nil, fmt.Errorf("from line %d: invalid YAML: %.400s%s", line, strings.TrimPrefix(err.Error(), "yaml: "), s.likelyCause())
	}
	if !first {
		items := root.Content[1]
		for i, stub := range items.Content[0].Content {
			*stub = *s.anchors[anchors[i]]
		}
		items.Content = items.Content[1:]
	}
	if s.read > maxPiece { // They take much memory.
		clear(s.anchors)
	}
	if err := s.prepare(root, 0, false); err != nil {
		return nil, err
	}
	if err := root.Decode(&value); err != nil {
		return nil, fmt.Errorf("from line %d: %.400s", line, err) //nolint:errorlint // it quotes the input, so it is cut short
	}
	return value, nil
}

// anchorsInUse returns the anchors of earlier pieces whose names follow a * in this one.
func (s *yamlStream) anchorsInUse() []string {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	used := map[string]bool{}
	for text := range bytes.SplitSeq(s.piece, []byte("*")) {
		if name := string(text[:len(text)-len(bytes.TrimLeft(text, nameCharacters))]); s.anchors[name] != nil {
			used[name] = true
		}
	}
	return slices.Collect(maps.Keys(used))
}

func parseYAML(start string, text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(io.MultiReader(strings.NewReader(start), bytes.NewReader(text)))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return new(yaml.Node), nil
	} else if err != nil {
		return nil, err
	}
	// The library stops after a value in flow style, and leaves the rest unread.
	if err := decoder.Decode(new(yaml.Node)); err == nil {
		return nil, errors.New("another document starts within a line")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return document.Content[0], nil
}

// writeItems writes what one piece adds to the JSON of the list. The other keys come last.
func (s *yamlStream) writeItems(value any, first bool) error {
	keys, isMap := value.(map[string]any)
	if !isMap {
		keys = map[string]any{"kind": "List", "items": value}
	}
	items, _ := keys["items"].([]any)
	array, err := json.Marshal(items, sorted)
	if err != nil || len(items) == 0 {
		return cmp.Or(err, errors.New("the items cannot be told from the other keys"))
	}
	delete(keys, "items")
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if _, repeated := s.keys[key]; repeated {
			return errRepeatedKey(key)
		}
		s.keys[key] = keys[key]
	}
	if first {
		s.json.WriteString(`{"items":[`)
	}
	if s.more {
		s.json.Write(append(array[1:len(array)-1], ','))
		return nil
	}
	rest, err := json.Marshal(s.keys, sorted)
	if len(s.keys) > 0 {
		array = append(array, ',')
	}
	s.json.Write(append(array[1:], bytes.TrimPrefix(rest, []byte("{"))...))
	return err
}

// likelyCause is for a piece that does not parse.
func (s *yamlStream) likelyCause() string {
	switch text := s.piece; {
	case hasPrefix(text, "Warning:"):
		return fmt.Sprintf("; line %d is a warning from kubectl: delete it, and keep standard error out of the file", s.linesBefore+1)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return "; the input must be text in UTF-8, or in UTF-16 with a byte-order mark, and of compressed files only gzip and zip are read"
	case s.read > maxPiece && bytes.Contains(text, []byte(" *")):
		return fmt.Sprintf("; in a list of more than %d MiB, an alias must be in the same item as its anchor", maxPiece>>20)
	case bytes.Contains(text, []byte("\n\t")):
		return "; YAML is indented with spaces, not tabs"
	case bytes.Contains(text, []byte(noBreakSpace)):
		return "; the text has no-break spaces, which YAML does not take for spaces"
	case hasPrefix(text, "```"):
		return "; remove the Markdown fences around the text"
	case hasPrefix(text, "//"):
		return "; a comment starts with #, not //"
	case len(s.in.peek(1)) == 0 && !bytes.HasSuffix(text, []byte("\n")):
		return "; the input may be truncated"
	}
	return ""
}

func indentOf(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }

// isBlank is true for a comment, too.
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
