package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
)

func run(t *testing.T, source string, node jsonview.Object) Outcome {
	t.Helper()
	program, fault := Compile(source)
	if fault != nil {
		t.Fatalf("%s: %s", source, fault.Message)
	}
	return NewRuntime().Run(program, Inputs{Pod: jsonview.Map{}, Node: node, KeepLog: true})
}

func sharedData() jsonview.Map {
	return jsonview.Map{
		"a": jsonview.Map{"a": "text that is longer than sixteen bytes", "b": nil, "c": jsonview.Map{"a": true}},
		"b": []jsonview.Value{2.0, jsonview.Map{"a": 1.0}, []jsonview.Value{}},
		"c": 1.5,
	}
}

// The fuzzer's bytes choose operations on o, an object reached so far, and k, a
// key. A view must answer each as an ordinary object does, and leave the shared
// data alone.
func FuzzViewActsLikeAnObject(f *testing.F) {
	operations := []string{
		"o = node",
		"if (o[k] && typeof o[k] === 'object' && Object.hasOwn(o, k)) o = o[k]",
		"o[k] = 7", "o[k] = undefined", "o[k] = {a: [1]}", "o[k] += 'x'", "delete o[k]",
		"say([k in o, Object.hasOwn(o, k), typeof o[k], o[k] === o[k]])",
		"say(Object.keys(o).sort())", "say({...o})",
		"{ const keys = []; for (const key in o) { keys.push(key) } say(keys.sort()) }",
		"Object.assign(o, {d: 1, e: 2, f: 3, g: 4, h: 5, i: 6, j: 7, k: 8, l: 9})",
		"if (Object.hasOwn(o, k)) Object.defineProperty(o, k, {})",
		"if (Array.isArray(o)) o.reverse().push(k)",
		"say(Object.getOwnPropertyDescriptor(o, k))",
		"if (!Array.isArray(o)) Object.setPrototypeOf(o, {d: 'inherited'})",
	}
	keys := []string{"a", "b", "c", "d", "1", "é", "", "constructor"}
	for i := range operations {
		f.Add([]byte{byte(i), byte(i + 16), 1, byte(i + 32), byte(i + 48), 6, 8, byte(i), 7, 0, 17, byte(i + 64), 10})
	}
	const say = `function say(x) { console.log('%s', JSON.stringify(x, (k, v) =>
		v && typeof v === 'object' && !Array.isArray(v) ? Object.fromEntries(Object.entries(v).sort((a, b) => a[0] < b[0] ? -1 : 1)) : v)) }
		var o = node, k;`
	f.Fuzz(func(t *testing.T, data []byte) {
		var steps strings.Builder
		for _, b := range data[:min(len(data), 64)] {
			fmt.Fprintf(&steps, "k = %q; %s;\n", keys[int(b)/len(operations)%len(keys)], operations[int(b)%len(operations)])
		}
		script, shared := say+steps.String()+"say(node); function score() { return 1 }", sharedData()
		encoded, err := json.Marshal(shared)
		if err != nil {
			t.Fatal(err)
		}
		got, want := run(t, script, shared), run(t, "node = "+string(encoded)+";"+script, shared)
		if diff := cmp.Diff(want.Log, got.Log) + cmp.Diff(sharedData(), shared); diff != "" || got.Score != want.Score {
			t.Fatalf("%s\n%+v\n%s", script, got.Fault, diff)
		}
	})
}

// The oracle is the rule itself, written in JavaScript.
func FuzzResultConversion(f *testing.F) {
	forms := []string{
		"n", "s", "[n]", "[s]", "[n, s]", "String(n)", "s + n", "new Number(n)", "new String(s)", "new Date(n)", "n > 0", "({valueOf: () => s})",
		"({toString: () => n})", "({[Symbol.toPrimitive]: () => n})", "({valueOf() { throw s }})", "Object.create(null)", "Symbol(s)", "BigInt(s.length)", "node[s]",
	}
	for form := range forms {
		f.Add(uint8(form), 100.9, "42")
		f.Add(uint8(form), math.NaN(), "a")
		f.Add(uint8(form), -1.0, " 1e2\n")
	}
	f.Fuzz(func(t *testing.T, form uint8, number float64, text string) {
		literal, err := json.Marshal(text[:min(len(text), 1000)])
		if err != nil {
			t.Fatal(err)
		}
		source := fmt.Sprintf("const n = Number('%s'), s = %s; function score() { return %s }",
			strings.Replace(strconv.FormatFloat(number, 'g', -1, 64), "Inf", "Infinity", 1), literal, forms[int(form)%len(forms)])
		outcome := run(t, source+`
			try { const whole = Math.trunc(+score()); console.log(whole >= 0 && whole <= 100 ? whole : 'invalid') } catch (e) { console.log('thrown') }`, sharedData())
		got := strconv.FormatInt(outcome.Score, 10)
		if fault := outcome.Fault; fault != nil && outcome.Score == 0 {
			got = map[error]string{ErrInvalidResult: "invalid", ErrThrown: "thrown"}[fault.Cause]
		}
		if got != outcome.Log[0] {
			t.Fatalf("%s: got %s (%+v), want %s", source, got, outcome.Fault, outcome.Log[0])
		}
	})
}

type panicking struct{ jsonview.Map }

func (panicking) Field(string) (jsonview.Value, bool) { panic("a defect") }

func TestPanicBecomesAFault(t *testing.T) {
	if fault := run(t, "node.x", panicking{}).Fault; !errors.Is(fault.Cause, ErrThrown) || fault.Message != "the engine failed: a defect" {
		t.Errorf("got %+v", fault)
	}
}

func TestInterruptBeforeTheRun(t *testing.T) {
	program, _ := Compile("function score() { return 1 }")
	runtime, cause := NewRuntime(), errors.New("stop")
	runtime.Interrupt(cause)
	if outcome := runtime.Run(program, Inputs{Pod: jsonview.Map{}, Node: jsonview.Map{}}); outcome.Fault == nil || !errors.Is(outcome.Fault.Cause, cause) {
		t.Errorf("got %+v", outcome)
	}
}
