package cel

import (
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
)

func outcome(source string, device *resourcev1.Device) (string, error) {
	program, err := compile(source)
	if err != nil {
		return "invalid", err
	}
	matches, err := program("d", device)
	if err != nil {
		return "fails", err
	}
	return strconv.FormatBool(matches), nil
}

func TestExpressions(t *testing.T) {
	var device resourcev1.Device
	text, deviceErr := os.ReadFile("testdata/device.json")
	lines, linesErr := os.ReadFile("testdata/expressions.txt")
	if err := errors.Join(deviceErr, linesErr, json.Unmarshal(text, &device)); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(lines)) {
		if want, source, _ := strings.Cut(strings.TrimSpace(line), " "); want != "" && want != "#" {
			if got, err := outcome(source, &device); got != want {
				t.Errorf("%s: got %s (%v), want %s", source, got, err, want)
			}
		}
	}
}

// kube-scheduler never meets the first two, which the API server refuses, and would take very long over the third.
func TestInputPastTheLimits(t *testing.T) {
	for _, c := range []struct {
		source string
		device resourcev1.Device
		want   string
	}{
		{strings.Repeat(" ", resourcev1.CELSelectorExpressionMaxLength) + "true", resourcev1.Device{}, "invalid"},
		{"true", resourcev1.Device{Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"v": {VersionValue: new("1")}}}, "fails"},
		{"quantity('1e999999999').isLessThan(quantity('1m'))", resourcev1.Device{}, "fails"},
	} {
		if got, err := outcome(c.source, &c.device); got != c.want {
			t.Errorf("%.60s: got %s (%v), want %s", c.source, got, err, c.want)
		}
	}
}
