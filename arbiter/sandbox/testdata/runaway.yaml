# Scripts that never give a score. Many of them would end the process that runs
# them, or keep one of its cores for good: run them only in a sandbox.

# Slips that an author might make.
a generator that misses its base case: |
  // A string has keys too, and "a"[0] is "a".
  function* leaves(value) {
    for (const key in value) yield* leaves(value[key]);
    yield value;
  }
  function score() { return Math.min(100, [...leaves(node.raw.metadata)].length) }
flat on a cycle: function score() { const a = [1]; a.push(a); return a.flat(Infinity).length }
a push while iterating: function score() { const a = [1]; for (const x of a) a.push({x}); return 1 }
a pattern for names that backtracks: |
  function score() { return /^([a-z0-9]+-?)+$/.test('checkout-service-frontend-canary-7d9f8b6c5d-x2x9z.v2') ? 100 : 0 }

# Loops that a deadline can interrupt, unless memory runs out first.
a loop: for (;;) {}
a loop that catches: try { for (;;) {} } catch (e) { for (;;) {} } finally { for (;;) {} }
a chain of promises: (function again() { Promise.resolve().then(again) })()
endless push: for (const a = [];;) a.push(a.length)
endless concat: for (let a = [1];;) a = a.concat(a)
endless spread: for (let a = [1];;) a = [...a, ...a]
endless squaring: for (let x = 3n;;) x *= x

# What the engine refuses by itself.
recursion: (function f() { f() })()
recursion through map: (function f() { [1].map(f) })()
endless doubling: for (let s = 'x';;) s += s
a string past the longest: (n => 'x'.repeat(n))(2 ** 50)
a shift past the largest: (n => 1n << n)(2n ** 36n)

# Built-ins that a deadline cannot interrupt.
a pattern that backtracks: /^(a+)+$/.test('a'.repeat(40) + 'b')
forEach on a sparse array: new Array(4e9).forEach(() => {})
indexOf on a long object: "Array.prototype.indexOf.call({length: 2 ** 53 - 1}, 1)"
a large power: (n => 7n ** n)(100000000n)
a large power in the compiler: 7n ** 100000000n

# Memory.
repeat to 1 GiB: (n => 'x'.repeat(n))(2 ** 30)
repeat to 8 GiB: (n => 'x'.repeat(n))(2 ** 33)
padEnd to 8 GiB: (n => 'x'.padEnd(n))(2 ** 33)
doubling and then an index: let s = 'x'; for (let i = 0; i < 33; i++) s += s; s[0]
doubling and then a number: let s = 'x'; for (let i = 0; i < 33; i++) s += s; +s
doubling and then a key: let s = 'x'; for (let i = 0; i < 33; i++) s += s; ({})[s]
fill: new Array(1e9).fill(0)
join: new Array(1e9).join('x')
from: "Array.from({length: 1e9})"
sort: new Array(1e9).sort()
apply: "Math.max.apply(null, {length: 1e9})"
stringify of a tree: let a = []; for (let i = 0; i < 40; i++) a = [a, a]; JSON.stringify(a)
stringify of a sparse array: JSON.stringify(new Array(1e9))
a typed array: new Uint8Array(2 ** 30).fill(1)
a buffer: new ArrayBuffer(2 ** 33)

# Recursion inside the engine, which its limit on calls does not see.
toString as toLocaleString: const o = {}; o.toString = Object.prototype.toLocaleString; '' + o
an input as its own prototype: Object.setPrototypeOf(node, node); node.missing
nested brackets: eval('['.repeat(200000))
a long sum: const a = 1; eval('a' + '+a'.repeat(500000))
