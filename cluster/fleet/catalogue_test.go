package fleet_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/schedpolicy/schedpolicy/cluster/fleet"
)

func TestACatalogueAsASpreadsheetSavesIt(t *testing.T) {
	const clean = "name,cpu,memory,pods,price,zone,resource:a.io/gpu,taints\ng1,3920m,16Gi,58,1.5,a b,1,gpu=yes:NoSchedule\n"
	for name, text := range map[string]string{
		"clean":                 clean,
		"with a mark, and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"in UTF-16":             must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"with empty cells":      ",,\n" + strings.ReplaceAll(clean, "\n", ",,\n") + ",,,,,,,\n",
		"quoted and spaced":     `"Name", "CPU",Memory ,Pods,Price,zone,resource:a.io/gpu,taints` + "\n" + `"g1", 3920m,16Gi ,58,"1.5","a b",1,gpu=yes:NoSchedule`,
	} {
		var got []string
		for _, m := range catalogue(text) {
			gpus := m.Node.Status.Allocatable["a.io/gpu"]
			got = append(got, fmt.Sprint(m.Node.Name, " ", m.Node.Labels["zone"], " ", m.Price, m.Node.Status.Allocatable.Cpu(), &gpus, " ", m.Node.Spec.Taints[0].ToString()))
		}
		want(t, name, strings.Join(got, "; "), "g1 a 1.5 3920m 1 gpu=yes:NoSchedule; g1 b 1.5 3920m 1 gpu=yes:NoSchedule")
	}
}

func TestAFaultyCatalogueNamesItsCause(t *testing.T) {
	const header = "name,cpu,memory,pods,price\n"
	wide := strings.Repeat("v ", 40)
	for text, cause := range map[string]string{
		"":                                      "it lists no machine",
		"name;cpu;memory;pods;price\n":          "line 1: the header must have name, cpu, memory, pods, price with commas between",
		header + "a,4,16Gi,110,0,17":            `line 2: price is "0"`,
		header + "a,4,16Gi,110,1,17":            "a decimal point, not a comma",
		header + "a,4,16Gi,110,$0.17":           "no currency",
		header + "a,4,16Gi,110,NaN":             "a number above 0",
		header + "a,4,16,110,0.17":              "add a unit",
		header + "a,1e999999999,16Gi,110,1":     "write an amount as Kubernetes does",
		header + "a,1930,3Gi,110,0.17":          "write 1930m",
		"a.io/gpu," + header + "1,a,4,16Gi,9,1": "call the column resource:a.io/gpu",
		header + "a,4,16Gi,,0.17":               "pods is empty",
		header + "a b,4,16Gi,110,0.17":          `name is "a b"`,
		header + "\"a,4":                        "parse error on line 2",
		"name,cpu,memory,pods,price,cpu\n":      "is there twice",
		"name,cpu,memory,pods,price,a b\n":      "cannot be the name of a label",
		"taints," + header + "x,a,4,16Gi,9,1":   "KEY=VALUE:EFFECT",
		"x,y,z," + header + wide + "," + wide + "," + wide + ",a,4,16Gi,9,1": "more than 50000 combinations",
	} {
		if _, err := fleet.ReadCatalogue(strings.NewReader(text)); !errors.Is(err, fleet.ErrInvalidCatalogue) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.60q: got %v, want %q", text, err, cause)
		}
	}
}

func TestEphemeralStorageIsAResource(t *testing.T) {
	machine := catalogue("name,cpu,memory,pods,price,ephemeral-storage\na,4,16Gi,110,1,100Gi\n")[0]
	want(t, "its size", machine.Node.Status.Allocatable.StorageEphemeral().String(), "100Gi")
}
