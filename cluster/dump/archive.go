package dump

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
)

// tarBlock is the size of a tar header.
const tarBlock = 512

// open undoes gzip. It refuses a file that is too large before it reads any of it.
func (r *Reader) open(stream io.Reader) (*bufio.Reader, error) {
	if file, ok := stream.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && r.checkSize(info.Size()) != nil {
			return nil, r.checkSize(info.Size())
		}
	}
	file, err := buffered(stream)
	if err != nil || !hasMagic(file, 0, "\x1f\x8b") {
		return file, err
	}
	plain, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return buffered(plain)
}

// buffered reads the first bytes, which say what a file is.
func buffered(stream io.Reader) (*bufio.Reader, error) {
	file := bufio.NewReaderSize(stream, chunkSize)
	if _, err := file.Peek(tarBlock); !errors.Is(err, io.EOF) {
		return file, err
	}
	return file, nil
}

func hasMagic(file *bufio.Reader, offset int, magic string) bool {
	head, _ := file.Peek(file.Buffered())
	return len(head) > offset && hasPrefix(head[offset:], magic)
}

func isZip(file *bufio.Reader) bool { return hasMagic(file, 0, "PK\x03\x04") }

func isTar(file *bufio.Reader) bool {
	return hasMagic(file, 257, "ustar\x00") || hasMagic(file, 257, "ustar  \x00")
}

// readTar counts the files that it skips against MaxBytes too, since it must unpack them.
func (d *directory) readTar(ctx context.Context, stream io.Reader) error {
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, &meter{ctx, d.reader, stream}) // gzip checks its sum only at the very end
			return err
		}
		if err == nil && header.Typeflag != tar.TypeXGlobalHeader {
			err = d.add(ctx, header.Name, header.FileInfo().Mode(), func() (io.ReadCloser, error) { return io.NopCloser(archive), nil })
		}
		if err == nil {
			_, err = io.Copy(io.Discard, &meter{ctx, d.reader, archive})
		}
		if err = cmp.Or(err, d.reader.spend(tarBlock)); err != nil {
			return err
		}
	}
}

// readZip holds the packed bytes in memory, since a zip file has its index at the end.
// They must be within MaxBytes, but it is the unpacked ones that count towards it.
func (d *directory) readZip(ctx context.Context, stream io.Reader) error {
	packed, err := io.ReadAll(&meter{ctx, d.reader, stream})
	if err != nil {
		return err
	}
	d.reader.bytes -= int64(len(packed))
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	for i := 0; err == nil && i < len(archive.File); i++ {
		err = d.add(ctx, archive.File[i].Name, archive.File[i].Mode(), archive.File[i].Open)
	}
	return err
}
