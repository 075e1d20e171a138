package dump

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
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
	// earlier is the number of objects in the directory's files before this one.
	earlier int
}

func (r *Reader) newParser(ctx context.Context, name string, stream io.Reader) *parser {
	p := &parser{walker: walker{reader: r, source: name}}
	p.in = newInput(&meter{ctx: ctx, reader: r, stream: stream, objects: func() int { return r.count + p.earlier + len(p.entries) }})
	return p
}

func (p *parser) parse() error {
	err := p.documents()
	// A stream that broke off would otherwise be blamed for its syntax.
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
	p.in.clearMark()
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

// readDocument streams a document. If that fails, the document may still be valid
// YAML: in flow style, say, or with aliases between its items. It is then parsed whole.
func (p *parser) readDocument(startsAsJSON bool) error {
	p.in.setMark()
	before := p.found
	stream := p.streamYAML
	if startsAsJSON {
		stream = p.streamJSON
	}
	err := stream()
	if err == nil || isFinal(err) {
		return err
	}
	if !p.in.hasMark() {
		return err
	}
	p.in.rewind()
	p.found = before
	wasJSON := startsAsJSON && jsonStart.Match(p.in.peek(chunkSize))
	errOfWhole := p.parseWholeYAML()
	switch {
	case errOfWhole == nil:
		return nil
	case wasJSON:
		return err
	case errors.Is(errOfWhole, errLargeYAML) && !startsAsJSON: // the item's own fault says more
		return err
	default:
		return errOfWhole
	}
}

// jsonStart tells JSON from YAML in flow style, to choose between their errors.
var jsonStart = regexp.MustCompile(`^[\s\[]*\{\s*"`)

// isFinal reports whether parsing the document whole could not help.
func isFinal(err error) bool {
	final := []error{errTruncated, errAliases, errLargeObject, errLargeYAML, errDeepLists}
	return slices.ContainsFunc(final, func(target error) bool { return errors.Is(err, target) })
}

func (p *parser) streamJSON() error {
	start := p.in.offset()
	err := p.walk(p.in)
	if err == nil {
		p.in.skip(-len(p.decoder.UnreadBuffer()))
		return nil
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it ends in line %d, in the middle of a JSON value", errTruncated, p.in.line())
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d: %w", p.in.lineAt(start+e.ByteOffset), e.Err)
	}
	return fmt.Errorf("line %d: %w", p.in.line(), p.pieces.cause(err))
}

func (p *parser) streamYAML() error { return p.walkYAML(&yamlStream{}) }

func (p *parser) parseWholeYAML() error { return p.walkYAML(&yamlStream{whole: true}) }

func (p *parser) walkYAML(stream *yamlStream) error {
	stream.in, stream.aliases = p.in, &p.reader.aliases
	return p.pieces.cause(p.walk(stream))
}
