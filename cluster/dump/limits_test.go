package dump_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

const sixteenMiB = 16 << 20

// endless repeats its text for ever.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestMaxBytesSpansAllInputs(t *testing.T) {
	r := dump.Reader{MaxBytes: int64(len(nodeJSON + podJSON))}
	for _, text := range []string{nodeJSON, podJSON} {
		if err := r.Read(t.Context(), "in", strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}
	if err := r.Read(t.Context(), "in", strings.NewReader("\n")); !errors.Is(err, dump.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	r = dump.Reader{MaxBytes: 2048}
	wantError(t, r.Read(t.Context(), "in", &endless{text: "# no end\n"}), "in: the input is larger than 2Ki")
}

func TestLargeFileIsRefusedUnread(t *testing.T) {
	r := dump.Reader{MaxBytes: 100_000, Progress: func(int64, int) { t.Error("the file was read") }}
	err := r.ReadFS(t.Context(), "top", tree(map[string]string{"notes": strings.Repeat("\n", 100_001)}))
	wantError(t, err, "notes: the input is larger than 100k")
}

func TestProgressAndCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stream := &endless{text: podJSON}
	r := dump.Reader{MaxBytes: 1 << 20, Progress: func(bytes int64, objects int) {
		if bytes != int64(stream.read) {
			t.Errorf("told of %d bytes after %d", bytes, stream.read)
		}
		if objects >= 100 {
			cancel()
		}
	}}
	if err := r.Read(ctx, "in", stream); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"200": 200, "4Gi": 4 << 30, "1.5M": 1_500_000, "1e30": math.MaxInt64, "1Ei": 1 << 60,
		"1e999999999": 0, "1e-999999999": 0, "0": 0, "-1": 0, "4GB": 0, "": 0,
	} {
		if got, err := dump.ParseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v, want %d", text, got, err, want)
		}
	}
}
