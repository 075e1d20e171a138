package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

//go:embed sample/*.yaml
var sample embed.FS

// sampleTime is the present of the embedded sample.
var sampleTime = time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)

// An input is all that was read, ready to be asked.
type input struct {
	reader   *dump.Reader
	isSample bool
	objects  cluster.Objects
	snapshot *cluster.Snapshot
	options  cluster.Options
	// manifests are those of -apply.
	manifests cluster.Objects
	// running names the policies that run, and skipped describes those that would
	// have had a say, but for the flags.
	running, skipped []string
}

func load(ctx context.Context, o *options, stdin io.Reader, out *printer) (*input, error) {
	in := &input{isSample: len(o.files) == 0}
	files := &fileReader{stdin: stdin, out: out, maxBytes: o.maxInput}
	var err error
	present := time.Now()
	if in.isSample {
		in.reader, present = new(dump.Reader), sampleTime
		err = in.reader.ReadFS(ctx, "the sample", sample)
	} else {
		in.reader, err = files.read(ctx, o.files)
	}
	if err != nil {
		return nil, err
	}
	applied, err := files.read(ctx, o.apply)
	if err != nil {
		return nil, err
	}
	in.options, err = in.reader.Options()
	if err != nil {
		return nil, err
	}
	in.options.Now, in.options.Nodes, in.options.Rules = cmp.Or(o.now, present), o.nodes, o.rules
	in.objects, in.manifests = new(cluster.Snapshot).Admit(in.reader.Objects()), applied.Objects()
	in.snapshot = cluster.NewSnapshot(in.objects)
	return in, in.choosePolicies(o)
}

// A fileReader reads the files that flags name.
type fileReader struct {
	stdin    io.Reader
	out      *printer
	maxBytes int64
}

func (f *fileReader) read(ctx context.Context, names []string) (*dump.Reader, error) {
	r := &dump.Reader{MaxBytes: f.maxBytes, Progress: func(bytes int64, objects int) {
		f.out.progress.show("reading: %d MiB, %d objects", int(bytes>>20), objects)
	}}
	for _, name := range names {
		var err error
		if name == "-" {
			err = r.Read(ctx, "standard input", f.stdin)
		} else {
			err = r.ReadPath(ctx, name)
		}
		if errors.Is(err, dump.ErrTooLarge) {
			return nil, fmt.Errorf("%w; raise the limit with -max-input", err)
		} else if err != nil {
			return nil, err
		}
	}
	for _, warning := range r.Warnings() {
		f.out.remark("explain: warning: " + warning)
	}
	return r, nil
}
