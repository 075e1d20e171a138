package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// tarBlock is the size of a tar header.
const tarBlock = 512

// An opened stream is one with gzip undone. Its first bytes say what it is.
type opened struct {
	io.Reader
	head []byte
}

func (o opened) isZip() bool { return hasPrefix(o.head, "PK\x03\x04") }

func (o opened) isTar() bool {
	const magicAt = 257
	return len(o.head) == tarBlock && (hasPrefix(o.head[magicAt:], "ustar\x00") || hasPrefix(o.head[magicAt:], "ustar  \x00"))
}

// open refuses a file that is too large before it reads any of it.
func (r *Reader) open(stream io.Reader) (opened, error) {
	if err := r.checkSize(fileSize(stream)); err != nil {
		return opened{}, err
	}
	o, err := withHead(stream)
	if err != nil || !hasPrefix(o.head, "\x1f\x8b") {
		return o, err
	}
	plain, err := gzip.NewReader(o)
	if err == nil {
		o, err = withHead(plain)
	}
	if err != nil {
		return o, fmt.Errorf("the gzip data is truncated or damaged: %w", err)
	}
	return o, nil
}

func withHead(stream io.Reader) (opened, error) {
	head, err := io.ReadAll(io.LimitReader(stream, tarBlock))
	return opened{io.MultiReader(bytes.NewReader(head), stream), head}, err
}

// readTar counts the files that it skips against MaxBytes too, since it must unpack them.
func (d *directory) readTar(ctx context.Context, stream io.Reader) error {
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// gzip checks its sum only at the very end.
			return d.drain(ctx, stream)
		}
		if err == nil {
			err = d.reader.spend(tarBlock)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		err = d.add(ctx, header.Name, header.FileInfo().Mode(), func() (io.ReadCloser, error) { return io.NopCloser(archive), nil })
		if err == nil {
			err = d.drain(ctx, archive)
		}
		if err != nil {
			return err
		}
	}
}

func (d *directory) drain(ctx context.Context, stream io.Reader) error {
	if _, err := io.Copy(io.Discard, &meter{ctx, d.reader, stream}); err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	return nil
}

// readZip holds the packed bytes in memory, since a zip file has its index at the end.
// They must be within MaxBytes, but it is the unpacked ones that count towards it.
func (d *directory) readZip(ctx context.Context, stream io.Reader) error {
	var packed bytes.Buffer
	before := d.reader.bytes
	if _, err := packed.ReadFrom(&meter{ctx, d.reader, stream}); err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	d.reader.bytes = before
	archive, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	if err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	for _, file := range archive.File {
		if err := d.add(ctx, file.Name, file.Mode(), file.Open); err != nil {
			return err
		}
	}
	return nil
}

// fileSize is 0 for a stream that is not a regular file.
func fileSize(stream io.Reader) int64 {
	if file, ok := stream.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}
