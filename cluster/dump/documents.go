package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// What kubectl cluster-info dump writes between its lists.
const (
	logsStart   = "==== START logs for "
	logsEnd     = "==== END logs for "
	dumpTrailer = "Cluster info dumped to "
)

const byteOrderMark, noBreakSpace = "\ufeff", "\u00a0"

var errTruncated = errors.New("the input is truncated")

// A parser reads the documents of one stream. JSON goes straight to its walker, and
// YAML is turned into JSON on the way.
type parser struct {
	walker
	in *input
}

func (r *Reader) newParser(name string, stream io.Reader) *parser {
	return &parser{walker{reader: r, source: name}, newInput(stream)}
}

// parse reads on after a faulty object, so that a directory learns whether the file has others.
func (p *parser) parse() (err error) {
	for more := true; more && err == nil; {
		if more, err = p.skipToDocument(); more {
			err = p.readDocument()
		}
	}
	// If the stream broke off, report that and not the syntax error that follows from it.
	if errors.Is(p.in.failure(), io.ErrUnexpectedEOF) {
		return errTruncated
	}
	// kubectl apply refuses an unknown field. In a dump it only leaves the verdict unknown.
	if !p.isDump {
		p.fault = cmp.Or(p.fault, p.typo)
	}
	return cmp.Or(p.in.failure(), err, p.fault)
}

// skipToDocument passes over white space, comments, separators and logs.
func (p *parser) skipToDocument() (more bool, err error) {
	const lookAhead = 1024
	for {
		ahead := p.in.peek(lookAhead)
		text := bytes.TrimLeft(ahead, " \t")
		switch indent := len(ahead) - len(text); {
		case len(ahead) == 0:
			return false, nil
		case len(text) == 0 || indent > lookAhead/2:
			p.in.skip(indent)
		case text[0] == '\n' || text[0] == '#' || hasPrefix(text, "%YAML") || hasPrefix(text, dumpTrailer):
			p.in.skipPast("\n")
		case hasPrefix(text, byteOrderMark): // of a file that was appended to another
			p.in.skip(indent + len(byteOrderMark))
		case isSeparator(text):
			p.in.skip(indent + len("---"))
		case hasPrefix(ahead, logsStart):
			// The end marker may stand anywhere, since a log need not end its last line.
			line, container := p.in.line, bytes.TrimSpace(p.in.peekLine()[len(logsStart):])
			if !p.in.skipPast(fmt.Sprintf("%s%.1024s", logsEnd, container)) {
				return false, fmt.Errorf("%w: the logs that start in line %d have no end", errTruncated, line)
			}
		default:
			return true, nil
		}
	}
}

func hasPrefix(text []byte, prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }

// isSeparator reports whether the text starts with a marker between YAML documents.
func isSeparator(text []byte) bool {
	isMarker := hasPrefix(text, "---") || hasPrefix(text, "...")
	return isMarker && (len(text) == 3 || bytes.ContainsAny(text[3:4], " \t\n#"))
}

// readDocument streams JSON. What only starts like JSON may be YAML in flow style, or
// JSON with comments or trailing commas, which is YAML too.
func (p *parser) readDocument() error {
	p.document, p.documentLine = p.document+1, p.in.line
	if first := bytes.TrimLeft(p.in.peek(1), " \t")[0]; first != '{' && first != '[' {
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
	for size := maxPiece >> 12; ; size <<= 4 {
		ahead := p.in.peek(size)
		if _, err := jsontext.NewDecoder(bytes.NewBuffer(ahead), lenient).ReadValue(); !errors.Is(err, io.ErrUnexpectedEOF) {
			return p.withLine(p.in.offset, err)
		} else if len(ahead) < size || size == maxPiece {
			return nil
		}
	}
}

func (p *parser) streamJSON() error {
	start := p.in.offset
	err := p.walk(p.in)
	if err == nil {
		p.in.skip(p.in.lent - len(p.decoder.UnreadBuffer()))
	}
	return p.withLine(start, err)
}

// withLine is for the error, if any, of a decoder that started at this offset.
func (p *parser) withLine(start int64, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it ends in line %d, in the middle of a JSON value", errTruncated, p.in.line)
	} else if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d: %w", p.in.lineAt(start+e.ByteOffset), e.Err)
	} else if err != nil {
		return fmt.Errorf("from line %d: %w", p.in.line, err)
	}
	return nil
}
