# One script prefers idle nodes. a-1 is busier than its requests suggest.
---
apiVersion: arbiter.k8s.com.cn/v1alpha1
kind: Score
metadata: {name: idle-cpu, namespace: kube-system}
spec:
  weight: 1
  logic: |
    function score() {
      const millicores = 1000 * node.raw.status.capacity.cpu;
      return Math.max(0, 100 - 100 * node.metric.cpu.avg / millicores);
    }
---
apiVersion: arbiter.k8s.com.cn/v1alpha1
kind: ObservabilityIndicant
metadata: {name: a-0, namespace: metrics}
spec:
  targetRef: {group: "", version: v1, kind: Node, name: a-0}
status:
  metrics:
    cpu:
    - unit: m
      records: [{timestamp: 1767268740000, value: "1900"}, {timestamp: 1767268770000, value: "2100"}]
    memory:
    - unit: byte
      records: [{timestamp: 1767268770000, value: "6442450944"}]
---
apiVersion: arbiter.k8s.com.cn/v1alpha1
kind: ObservabilityIndicant
metadata: {name: a-1, namespace: metrics}
spec:
  targetRef: {group: "", version: v1, kind: Node, name: a-1}
status:
  metrics:
    cpu:
    - unit: m
      records: [{timestamp: 1767268740000, value: "6200"}, {timestamp: 1767268770000, value: "6600"}]
    memory:
    - unit: byte
      records: [{timestamp: 1767268770000, value: "21474836480"}]
---
apiVersion: arbiter.k8s.com.cn/v1alpha1
kind: ObservabilityIndicant
metadata: {name: b-0, namespace: metrics}
spec:
  targetRef: {group: "", version: v1, kind: Node, name: b-0}
status:
  metrics:
    cpu:
    - unit: m
      records: [{timestamp: 1767268740000, value: "1900"}, {timestamp: 1767268770000, value: "2100"}]
    memory:
    - unit: byte
      records: [{timestamp: 1767268770000, value: "6442450944"}]
---
apiVersion: arbiter.k8s.com.cn/v1alpha1
kind: ObservabilityIndicant
metadata: {name: b-1, namespace: metrics}
spec:
  targetRef: {group: "", version: v1, kind: Node, name: b-1}
status:
  metrics:
    cpu:
    - unit: m
      records: [{timestamp: 1767268740000, value: "700"}, {timestamp: 1767268770000, value: "900"}]
    memory:
    - unit: byte
      records: [{timestamp: 1767268770000, value: "2147483648"}]
