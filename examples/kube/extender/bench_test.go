package extender

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

const benchNodes, benchPods = 5000, 150_000

// BenchmarkLatency times whole calls over loopback as the scheduler makes them,
// with the JSON of both sides. The snapshot changes before each call, inside the
// timing. A tenth of the nodes have too little storage.
func BenchmarkLatency(b *testing.B) {
	names, sizes := make([]string, benchNodes), map[string]int{}
	for i := range names {
		names[i] = fmt.Sprintf("%c-node-%04d.compute.internal", 'a'+i%3, i)
		sizes[names[i]] = 5 + 50*(i%10)
	}
	pod := claiming(testPod("new", "app-0", ""), "data")
	args := byName(spreading(spreading(pod, v1.LabelTopologyZone, v1.DoNotSchedule), v1.LabelHostname, v1.ScheduleAnyway), names...)
	// Claims come and go as other pods are placed.
	otherClaim := func(i int) []*v1.PersistentVolumeClaim {
		claims, _ := dataClaim("", nil)
		claims[0].Name, claims[0].Annotations = fmt.Sprint("other-", i%20), map[string]string{"volume.kubernetes.io/selected-node": names[i%benchNodes]}
		return claims
	}
	addClaim := func(i int) cluster.Objects { return cluster.Objects{PersistentVolumeClaims: otherClaim(i)} }

	b.Run("localstorage", func(b *testing.B) { benchmarkVerbs(b, carinaOf(sizes), args, addClaim) })
	b.Run("priorities", func(b *testing.B) { benchmarkVerbs(b, openLocalOf(sizes), args, addClaim) })
	b.Run("topologyspread", func(b *testing.B) {
		pods := make([]*v1.Pod, benchPods)
		for i := range pods {
			pods[i] = testPod(fmt.Sprint("pod-", i), fmt.Sprint("app-", i/300), names[i%benchNodes])
		}
		benchmarkVerbs(b, spreadOf(testNodes(names...), pods...), args, func(i int) cluster.Objects {
			return cluster.Objects{Pods: []*v1.Pod{testPod("moving", "app-0", names[i%benchNodes])}}
		})
	})
}

func benchmarkVerbs(b *testing.B, chosen choice, args extenderv1.ExtenderArgs, changed func(i int) cluster.Objects) {
	policies := policiesOf(chosen)
	change := func(i int) { policies.add(changed(i)) }
	server := httptest.NewServer(NewMux(policies))
	defer server.Close()
	b.Run("filter", func(b *testing.B) {
		benchmarkCalls(b, server.URL+"/filter", args, change, func(r filterResult) bool { return r.NodeNames != nil && len(*r.NodeNames) > benchNodes/2 })
	})
	b.Run("prioritize", func(b *testing.B) {
		benchmarkCalls(b, server.URL+"/prioritize", args, change, func(list extenderv1.HostPriorityList) bool {
			return len(list) == benchNodes && slices.ContainsFunc(list, func(host extenderv1.HostPriority) bool { return host.Score > 0 })
		})
	})
}

func benchmarkCalls[Result any](b *testing.B, url string, args extenderv1.ExtenderArgs, change func(i int), plausible func(Result) bool) {
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		change(len(times))
		result, err := roundTrip[Result](url, args)
		times = append(times, time.Since(start))
		if err != nil || !plausible(result) {
			b.Fatalf("got %.200s (%v)", show(result), err)
		}
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}

func roundTrip[Result any](url string, args extenderv1.ExtenderArgs) (result Result, err error) {
	body, err := json.Marshal(args)
	if err != nil {
		return result, err
	}
	response, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	body, err = io.ReadAll(response.Body)
	if err != nil {
		return result, err
	}
	err = json.Unmarshal(body, &result)
	return result, err
}
