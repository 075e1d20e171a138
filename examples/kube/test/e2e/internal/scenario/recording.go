package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// The files in a recording's directory.
const (
	dumpFile      = "cluster.json"
	manifestsFile = "apply.yaml"
	runFile       = "run.json"
)

// A Recording is one run of a scenario on a real control plane.
type Recording struct {
	Seed   int    `json:"seed"`
	Kind   string `json:"kind"`
	Change Change `json:"change"`
	// Flags ask explain about the change, in the recording's directory. Write sets them.
	Flags string `json:"flags"`
	// Dump is the cluster before the change, as a List.
	Dump []byte `json:"-"`
	// Time is when the dump was taken.
	Time time.Time `json:"time"`
	Outcome
	// Steps say what the scheduler, the kubelets and the drain did, for a person to read.
	Steps []string `json:"steps"`
}

// Write stores the recording in a directory of its own.
func (r Recording) Write(dir string) error {
	r.Flags = r.Change.flags()
	run, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	var manifests []string
	for _, manifest := range r.Change.Apply {
		text, err := blockStyle(manifest)
		if err != nil {
			return err
		}
		manifests = append(manifests, text)
	}
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(dir, name), data, 0o644) }
	return errors.Join(os.MkdirAll(dir, 0o755), write(dumpFile, r.Dump), write(manifestsFile, []byte(strings.Join(manifests, separator))), write(runFile, run))
}

const separator = "\n---\n"

func blockStyle(manifest string) (string, error) {
	text, err := yaml.YAMLToJSON([]byte(manifest))
	if err != nil {
		return "", err
	}
	text, err = yaml.JSONToYAML(text)
	return strings.TrimSpace(string(text)), err
}

// ReadRuns returns the recordings in the directories under this one. There is at least one.
func ReadRuns(dir string) ([]Recording, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s holds no recording", dir)
	}
	runs := make([]Recording, len(entries))
	for i, entry := range entries {
		if runs[i], err = read(filepath.Join(dir, entry.Name())); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func read(dir string) (Recording, error) {
	run, runErr := os.ReadFile(filepath.Join(dir, runFile))
	manifests, manifestsErr := os.ReadFile(filepath.Join(dir, manifestsFile))
	dump, dumpErr := os.ReadFile(filepath.Join(dir, dumpFile))
	if err := errors.Join(runErr, manifestsErr, dumpErr); err != nil {
		return Recording{}, err
	}
	r := Recording{Dump: dump}
	if len(manifests) > 0 {
		r.Change.Apply = strings.Split(string(manifests), separator)
	}
	err := json.Unmarshal(run, &r)
	return r, err
}
