// Prefers the node with the most CPU and memory left once the pod is on it.
// The benchmark runs it as a long script: helpers, regular expressions, a log.
const binarySuffixes = {
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
};
const decimalSuffixes = {
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
};
const defaultCPU = 100;
const defaultMemory = 200 * 2 ** 20;

function parseQuantity(text) {
  if (/^[0-9.]+(e[0-9]+)?$/.test(text)) {
    return Number(text);
  }
  const match = /^([0-9.]+)([A-Za-z]+)$/.exec(text);
  if (match === null) {
    throw new Error('cannot read the quantity ' + text);
  }
  const table = /i$/.test(match[2]) ? binarySuffixes : decimalSuffixes;
  return Number(match[1]) * table[match[2]];
}

function millicores(text) {
  return Math.round(parseQuantity(text) * 1000);
}

function requestsOf(container) {
  const requests = container.resources.requests || {};
  return {
    cpu: requests.cpu === undefined ? defaultCPU : millicores(requests.cpu),
    memory: requests.memory === undefined ? defaultMemory : parseQuantity(requests.memory),
  };
}

function podRequests() {
  const total = {cpu: 0, memory: 0};
  const containers = pod.raw.spec.containers;
  for (let i = 0; i < containers.length; i++) {
    const requests = requestsOf(containers[i]);
    total.cpu += requests.cpu;
    total.memory += requests.memory;
  }
  const initContainers = pod.raw.spec.initContainers || [];
  for (let i = 0; i < initContainers.length; i++) {
    const requests = requestsOf(initContainers[i]);
    total.cpu = Math.max(total.cpu, requests.cpu);
    total.memory = Math.max(total.memory, requests.memory);
  }
  return total;
}

function measured(name) {
  for (const key in node.obi) {
    const metric = node.obi[key].metric[name];
    if (metric !== undefined && metric.avg !== undefined) {
      return metric.avg;
    }
  }
  return undefined;
}

function shareLeft(used, allocatable) {
  if (allocatable <= 0 || used > allocatable) {
    return 0;
  }
  return (allocatable - used) / allocatable;
}

function score() {
  const name = node.raw.metadata.name;
  const allocatable = node.raw.status.allocatable;
  const wanted = podRequests();

  const cpuUsed = Math.max(node.cpuReq, measured('cpu') || 0) + wanted.cpu;
  const cpuLeft = shareLeft(cpuUsed, millicores(allocatable.cpu));
  console.log('%s would use %d millicores', name, cpuUsed);

  const memoryUsed = Math.max(node.memReq, measured('memory') || 0) + wanted.memory;
  const memoryLeft = shareLeft(memoryUsed, parseQuantity(allocatable.memory));
  console.log('%s would use %d bytes', name, memoryUsed);

  return 50 * cpuLeft + 50 * memoryLeft;
}
