package fix_test

import (
	"context"
	"fmt"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fix"
)

func ExampleSuggest() {
	ctx := context.Background()
	snap := applied([]string{node("n1", 4, gpuTaint), deployment("web", 1, "1", "")})
	pod := snap.PodsOn("")[0]

	decision, err := snap.Decide(ctx, pod, cluster.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(decision.Cause()) // on n1, the taint gpu=yes:NoSchedule is not tolerated

	fixes, err := fix.Suggest(ctx, fix.Question{Snapshot: snap, Pods: snap.PodsOn("")})
	if err != nil {
		panic(err)
	}
	fmt.Println(fixes[0].Summary, fixes[0].Verdict) // tolerate the taint gpu=yes:NoSchedule yes
	// Output:
	// on n1, the taint gpu=yes:NoSchedule is not tolerated
	// tolerate the taint gpu=yes:NoSchedule yes
}
