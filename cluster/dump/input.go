package dump

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const chunkSize = 32 << 10

// An input is a stream as UTF-8, with every line end made "\n", that can look ahead.
type input struct {
	stream  io.Reader
	err     error // io.EOF at the end
	afterCR bool

	unread bytes.Buffer
	// line and offset are those of the first unread byte.
	line   int
	offset int64
	// lent is how many of the unread bytes the last Read gave to its caller.
	lent int
}

func newInput(stream io.Reader) *input {
	return &input{stream: transform.NewReader(stream, unicode.BOMOverride(transform.Nop)), line: 1}
}

// failure returns the error that broke off the stream, if any did.
func (in *input) failure() error {
	if errors.Is(in.err, io.EOF) {
		return nil
	}
	return in.err
}

// peek returns at least n bytes, unless the stream ends first.
func (in *input) peek(n int) []byte {
	// A long look ahead gets its memory in one step, and gives it back when it is used up.
	if in.err == nil && (n > in.unread.Cap() || in.unread.Len() == 0 && in.unread.Cap() > maxPiece) {
		in.unread = *bytes.NewBuffer(append(make([]byte, 0, n+2*chunkSize), in.unread.Bytes()...))
	}
	for in.unread.Len() < n && in.err == nil {
		in.unread.Grow(chunkSize)
		chunk := in.unread.AvailableBuffer()[:chunkSize]
		size, err := in.stream.Read(chunk)
		in.unread.Write(in.unifyLineEnds(chunk[:size]))
		in.err = err
	}
	return in.unread.Bytes()
}

// unifyLineEnds is safe because neither JSON nor YAML gives a CR any other meaning.
func (in *input) unifyLineEnds(chunk []byte) []byte {
	if in.afterCR && len(chunk) > 0 {
		chunk, in.afterCR = bytes.TrimPrefix(chunk, []byte("\n")), false
	}
	if bytes.IndexByte(chunk, '\r') < 0 {
		return chunk
	}
	in.afterCR = chunk[len(chunk)-1] == '\r'
	return bytes.ReplaceAll(bytes.ReplaceAll(chunk, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

// peekLine returns the next line with its end, or the start of one that is longer than maxPiece.
func (in *input) peekLine() []byte {
	for searched := 0; ; searched = in.unread.Len() {
		text := in.peek(searched + 1)
		if i := bytes.IndexByte(text[searched:], '\n'); i >= 0 {
			return text[:searched+i+1]
		} else if len(text) == searched || len(text) > maxPiece {
			return text
		}
	}
}

// Read skips its bytes only at the next call, since a decoder reads past the end of its value.
func (in *input) Read(p []byte) (int, error) {
	in.skip(in.lent)
	if in.lent = copy(p, in.peek(1)); in.lent == 0 {
		return 0, in.err
	}
	return in.lent, nil
}

func (in *input) skip(n int) {
	in.line, in.offset, in.lent = in.lineAt(in.offset+int64(n)), in.offset+int64(n), 0
	in.unread.Next(n)
}

// skipPast skips to the end of the text's next occurrence, or else of the stream.
func (in *input) skipPast(text string) (found bool) {
	for {
		ahead := in.peek(len(text) + 1)
		if i := bytes.Index(ahead, []byte(text)); i >= 0 {
			in.skip(i + len(text))
			return true
		} else if len(ahead) <= len(text) {
			in.skip(len(ahead))
			return false
		}
		in.skip(len(ahead) - len(text))
	}
}

// lineAt returns the line of an unread byte.
func (in *input) lineAt(offset int64) int {
	text := in.unread.Bytes()
	return in.line + bytes.Count(text[:min(max(offset-in.offset, 0), int64(len(text)))], []byte("\n"))
}
