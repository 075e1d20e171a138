package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// What kubectl cluster-info dump writes between its lists.
const (
	logsStart   = "==== START logs for "
	logsEnd     = "==== END logs for "
	dumpTrailer = "Cluster info dumped to "
)

const (
	byteOrderMark = "\ufeff"
	noBreakSpace  = "\u00a0"
)

var errTruncated = errors.New("the input is truncated")

// A parser reads the documents of one stream. JSON goes straight to its walker, and
// YAML is turned into JSON on the way.
type parser struct {
	walker
	in *input
	// inDirectory makes it read on after a fault, to learn whether the file holds
	// any object at all.
	inDirectory bool
}

func (r *Reader) newParser(name string, stream io.Reader) *parser {
	return &parser{walker: walker{reader: r, source: name}, in: newInput(stream)}
}

func (p *parser) parse() error {
	err := p.documents()
	// A stream that broke off would otherwise be blamed for its syntax.
	if errors.Is(p.in.failure(), io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return cmp.Or(p.in.failure(), err, p.fault)
}

func (p *parser) documents() error {
	for p.fault == nil || p.inDirectory && !p.sawObject {
		first, err := p.skipToDocument()
		if err != nil || first == nil {
			return err
		}
		p.document, p.documentLine = p.document+1, p.in.line()
		if err := p.readDocument(first[0] == '{' || first[0] == '['); err != nil {
			return err
		}
	}
	return nil
}

// skipToDocument passes over white space, comments, separators and logs. It returns
// the first bytes of the next document after any indentation, or nil at the end.
func (p *parser) skipToDocument() ([]byte, error) {
	const lookAhead = 1024
	for {
		ahead := p.in.peek(lookAhead)
		ahead = ahead[:min(len(ahead), lookAhead)]
		text := bytes.TrimLeft(ahead, " \t")
		indent := len(ahead) - len(text)
		switch {
		case len(ahead) == 0:
			return nil, nil
		case len(text) == 0 || indent > lookAhead/2:
			p.in.skip(indent)
		case text[0] == '\n' || text[0] == '#' || hasPrefix(text, "%YAML") || hasPrefix(text, dumpTrailer):
			p.in.skipPast([]byte("\n"))
		case hasPrefix(text, byteOrderMark): // of a file that was appended to another
			p.in.skip(indent + len(byteOrderMark))
		case isSeparator(text):
			p.in.skip(indent + len("---"))
		case hasPrefix(ahead, logsStart):
			if err := p.skipLogs(); err != nil {
				return nil, err
			}
		default:
			return text, nil
		}
	}
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// isSeparator reports whether the text starts with a marker between YAML documents.
func isSeparator(text []byte) bool {
	if !hasPrefix(text, "---") && !hasPrefix(text, "...") {
		return false
	}
	return len(text) == 3 || bytes.IndexByte([]byte(" \t\n#"), text[3]) >= 0
}

// skipLogs looks for the end marker anywhere, since a log need not end its last line.
func (p *parser) skipLogs() error {
	line := p.in.line()
	container := bytes.TrimSpace(p.in.peekLine()[len(logsStart):])
	if !p.in.skipPast(append([]byte(logsEnd), container...)) {
		return fmt.Errorf("%w: the logs that start in line %d have no end", errTruncated, line)
	}
	return nil
}

// readDocument streams JSON. What only starts like JSON may be YAML in flow style, or
// JSON with comments or trailing commas, which is YAML too.
func (p *parser) readDocument(startsAsJSON bool) error {
	if !startsAsJSON {
		return p.streamYAML()
	}
	notJSON := p.checkJSON()
	if notJSON == nil {
		return p.streamJSON()
	}
	if err := p.streamYAML(); err != nil {
		return fmt.Errorf("%w; and as YAML: %w", notJSON, err)
	}
	return nil
}

// checkJSON looks for a fault of syntax as far ahead as a YAML document may reach.
func (p *parser) checkJSON() error {
	for size := maxPiece >> 12; ; size <<= 6 {
		ahead := p.in.peek(size)
		_, err := jsontext.NewDecoder(bytes.NewBuffer(ahead), lenient).ReadValue()
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			return p.withLine(p.in.offset(), err)
		}
		if len(ahead) < size || size == maxPiece {
			return nil
		}
	}
}

func (p *parser) streamJSON() error {
	start := p.in.offset()
	err := p.walk(p.in)
	if err == nil {
		p.in.skip(-len(p.decoder.UnreadBuffer()))
	}
	return p.withLine(start, err)
}

// withLine is for the error, if any, of a decoder that started at this offset.
func (p *parser) withLine(start int64, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it ends in line %d, in the middle of a JSON value", errTruncated, p.in.line())
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d: %w", p.in.lineAt(start+e.ByteOffset), e.Err)
	}
	if err != nil {
		return fmt.Errorf("line %d: %w", p.in.line(), p.pieces.cause(err))
	}
	return nil
}

func (p *parser) streamYAML() error {
	stream := &yamlStream{preparer: preparer{aliases: &p.reader.aliases, anchors: map[string]*yaml.Node{}}, in: p.in, dash: -1}
	return p.pieces.cause(p.walk(stream))
}
