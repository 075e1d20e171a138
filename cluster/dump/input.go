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

// An input is a stream as UTF-8, with every line end made "\n". It can go back to a
// mark until maxPiece bytes have been read past it, so that a document can be
// tried as a stream first and then whole.
type input struct {
	stream  io.Reader
	err     error // io.EOF at the end
	afterCR bool

	buffer []byte
	next   int // where the unread part of buffer starts
	mark   int // -1 if there is none

	dropped int64 // the bytes before buffer
	// lines is the number of line ends before buffer[counted].
	lines, counted int
}

func newInput(stream io.Reader) *input {
	return &input{stream: transform.NewReader(bufio.NewReaderSize(stream, chunkSize), unicode.BOMOverride(transform.Nop)), mark: -1}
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
		// Growing by a quarter, as append does, would copy a marked document five times over.
		in.buffer = append(make([]byte, 0, min(2*end, end+maxPiece/2)+2*chunkSize), in.buffer...)
	}
	n, err := in.stream.Read(in.buffer[end : end+chunkSize])
	in.buffer, in.err = in.buffer[:end+in.unifyLineEnds(in.buffer[end:end+n])], err
	return true
}

func (in *input) dropUsed() {
	expired := in.hasMark() && in.next-in.mark > maxPiece
	if expired {
		in.clearMark()
	}
	used := in.next
	if in.hasMark() {
		used, in.mark = in.mark, 0
	}
	if used == 0 {
		return
	}
	in.lineAt(in.dropped + int64(used))
	rest := in.buffer[used:]
	if expired {
		in.buffer = nil // it grew for the mark's sake
	}
	in.buffer = append(in.buffer[:0], rest...)
	in.next, in.counted, in.dropped = in.next-used, 0, in.dropped+int64(used)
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

func (in *input) setMark()      { in.mark = in.next }
func (in *input) clearMark()    { in.mark = -1 }
func (in *input) hasMark() bool { return in.mark >= 0 }
func (in *input) rewind()       { in.next = in.mark }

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
