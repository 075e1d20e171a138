package dump

import (
	"bufio"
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

	buffer []byte
	next   int // where the unread part of buffer starts

	dropped int64 // the bytes before buffer
	// lines is the number of line ends before buffer[counted].
	lines, counted int
}

func newInput(stream io.Reader) *input {
	return &input{stream: transform.NewReader(bufio.NewReaderSize(stream, chunkSize), unicode.BOMOverride(transform.Nop))}
}

// failure returns the error that broke off the stream, if any did.
func (in *input) failure() error {
	if errors.Is(in.err, io.EOF) {
		return nil
	}
	return in.err
}

// fill reads more, and reports false if no more can come.
func (in *input) fill() bool {
	if in.err != nil {
		return false
	}
	in.dropUsed()
	end := len(in.buffer)
	if cap(in.buffer)-end < chunkSize {
		// Growing by a quarter, as append does, would copy a long look ahead five times over.
		in.buffer = append(make([]byte, 0, max(end, min(2*end, maxPiece))+2*chunkSize), in.buffer...)
	}
	n, err := in.stream.Read(in.buffer[end : end+chunkSize])
	in.buffer, in.err = in.buffer[:end+in.unifyLineEnds(in.buffer[end:end+n])], err
	return true
}

func (in *input) dropUsed() {
	if in.next == 0 {
		return
	}
	in.line()
	rest := in.unread()
	if cap(in.buffer) > 8*chunkSize { // it grew to look ahead
		in.buffer = nil
	}
	in.buffer = append(in.buffer[:0], rest...)
	in.next, in.counted, in.dropped = 0, 0, in.offset()
}

// unifyLineEnds rewrites the chunk in place, and returns its new length. Neither
// JSON nor YAML gives a bare CR any other meaning.
func (in *input) unifyLineEnds(chunk []byte) int {
	if !in.afterCR && bytes.IndexByte(chunk, '\r') < 0 {
		return len(chunk)
	}
	kept := chunk[:0]
	for _, c := range chunk {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !in.afterCR {
			kept = append(kept, c)
		}
		in.afterCR = c == '\r'
	}
	return len(kept)
}

func (in *input) unread() []byte { return in.buffer[in.next:] }

func (in *input) Read(p []byte) (int, error) {
	n := copy(p, in.peek(1))
	if n == 0 {
		return 0, in.err
	}
	in.next += n
	return n, nil
}

// peek returns at least n bytes, unless the stream ends first.
func (in *input) peek(n int) []byte {
	for len(in.unread()) < n {
		if !in.fill() {
			break
		}
	}
	return in.unread()
}

// peekLine returns the next line with its end. It gives up on one that is longer
// than maxPiece, and returns what it has.
func (in *input) peekLine() []byte {
	for searched := 0; ; {
		text := in.unread()
		if i := bytes.IndexByte(text[searched:], '\n'); i >= 0 {
			return text[:searched+i+1]
		}
		searched = len(text)
		if searched > maxPiece || !in.fill() {
			return text
		}
	}
}

// skip moves on over bytes that were peeked at, or back over some of the last Read.
func (in *input) skip(n int) { in.next += n }

// skipPast skips to the end of the text's next occurrence, or else of the stream.
func (in *input) skipPast(text []byte) (found bool) {
	for {
		if i := bytes.Index(in.unread(), text); i >= 0 {
			in.skip(i + len(text))
			return true
		}
		in.skip(max(0, len(in.unread())-len(text)))
		if !in.fill() {
			in.skip(len(in.unread()))
			return false
		}
	}
}

func (in *input) offset() int64 { return in.dropped + int64(in.next) }

func (in *input) line() int { return in.lineAt(in.offset()) }

// lineAt returns the number of the line at an offset in the buffer.
func (in *input) lineAt(offset int64) int {
	at := int(min(max(offset-in.dropped, 0), int64(len(in.buffer))))
	if at >= in.counted {
		in.lines += bytes.Count(in.buffer[in.counted:at], []byte("\n"))
	} else {
		in.lines -= bytes.Count(in.buffer[at:in.counted], []byte("\n"))
	}
	in.counted = at
	return in.lines + 1
}
