package parity

import (
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
)

// The tests of package cel hold it to the same outcomes.
func TestDeviceExpressionsHaveTheOutcomesOnRecord(t *testing.T) {
	const folder = "../../../../cluster/devicefit/cel/testdata/"
	var device resourcev1.Device
	text, deviceErr := os.ReadFile(folder + "device.json")
	lines, linesErr := os.ReadFile(folder + "expressions.txt")
	if err := errors.Join(deviceErr, linesErr, json.Unmarshal(text, &device)); err != nil {
		t.Fatal(err)
	}
	compiled := cel.NewCache(1, cel.Features{EnableConsumableCapacity: true})
	outcome := func(source string) (string, error) {
		program := compiled.GetOrCompile(source)
		if program.Error != nil {
			return "invalid", program.Error
		}
		matches, _, err := program.DeviceMatches(t.Context(), cel.Device{Driver: "d", Attributes: device.Attributes, Capacity: device.Capacity})
		if err != nil {
			return "fails", err
		}
		return strconv.FormatBool(matches), nil
	}
	for line := range strings.Lines(string(lines)) {
		if want, source, _ := strings.Cut(strings.TrimSpace(line), " "); want != "" && want != "#" {
			if got, err := outcome(source); got != want {
				t.Errorf("%s: kube-scheduler gives %s (%v), and the record says %s", source, got, err, want)
			}
		}
	}
}
