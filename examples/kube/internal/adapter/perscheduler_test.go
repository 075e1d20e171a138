package adapter_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"k8s.io/client-go/informers"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
)

// profile is one of a scheduler's handles.
type profile struct{ *scheduler }

func (*profile) SharedInformerFactory() informers.SharedInformerFactory { return nil }

func TestProfilesShareAValueUntilTheirSchedulerEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var values adapter.PerScheduler[int]
		built := 0
		want := func(ctx context.Context, h fwk.Handle, want int) {
			t.Helper()
			got, err := values.Get(ctx, h, func() (int, error) { built++; return built, nil })
			if got != want || err != nil {
				t.Errorf("got %d and %v, want %d", got, err, want)
			}
		}
		one, other, fault := new(scheduler), new(scheduler), errors.New("fault")
		ctx, end := context.WithCancel(t.Context())
		if _, err := values.Get(ctx, &profile{one}, func() (int, error) { return -1, fault }); !errors.Is(err, fault) {
			t.Errorf("got %v, want the builder's error", err)
		}
		want(ctx, &profile{one}, 1)
		want(ctx, &profile{one}, 1)
		want(t.Context(), &profile{other}, 2)

		end()
		synctest.Wait()
		want(t.Context(), &profile{other}, 2)
		want(t.Context(), &profile{one}, 3)
	})
}
