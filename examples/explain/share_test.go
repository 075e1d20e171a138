package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func fileWith(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

// shared returns the name of the dump, and false if there is none or it lacks settings.
func shared(t *testing.T, input ...string) (string, bool) {
	name := filepath.Join(t.TempDir(), "shared.json")
	r := explain("", append(input, "-share", name)...)
	return name, r.status == 0 && !strings.Contains(r.stderr, "warning")
}

func TestASharedDumpGetsTheSameAnswers(t *testing.T) {
	t.Chdir("testdata")
	compared := 0
	eachCase(t, "inputs.jsonl", func(t *testing.T, c struct{ Args []string }) {
		var input, question []string
		for i := 0; i < len(c.Args); i++ {
			if c.Args[i] == "-f" {
				input, i = append(input, c.Args[i:i+2]...), i+1
			} else {
				question = append(question, c.Args[i])
			}
		}
		dump, whole := shared(t, input...)
		want := explain("", slices.Concat(input, question, []string{"-o", "json"})...)
		if !whole || want.status == 1 {
			return
		}
		if got := explain("", slices.Concat([]string{"-f", dump}, question, []string{"-o", "json"})...); got.stdout != want.stdout {
			t.Errorf("got\n%s%s\nwant\n%s", got.stdout, got.stderr, want.stdout)
		}
		compared++
	})
	if compared < 60 {
		t.Errorf("only %d cases were compared", compared)
	}
}

const secretive = `
kind: Deployment
metadata: {name: web, annotations: {note: SECRET-1}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {checksum: SECRET-2}}
    spec:
      serviceAccountName: SECRET-3
      containers:
      - name: c
        image: app
        command: [SECRET-4]
        args: [SECRET-5]
        env: [{name: SECRET_NAME, value: SECRET-6}]
        readinessProbe: {httpGet: {port: 80, httpHeaders: [{name: token, value: SECRET-7}]}}
        lifecycle: {preStop: {exec: {command: [SECRET-8]}}}
        resources: {requests: {cpu: 3}}
        volumeMounts: [{name: a, mountPath: /SECRET-9}]
      volumes: [{name: a, secret: {secretName: SECRET-10}}, {name: d, hostPath: {path: /srv/SECRET-26}}, {name: b, nfs: {server: SECRET-11, path: /x}},
        {name: c, rbd: {monitors: [SECRET-20], image: i, readOnly: true, user: SECRET-21, secretRef: {name: SECRET-22}}}]
`

func TestASharedDumpHasNoSecretsAndStillKnowsItsTemplates(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "saved.json")
	set := strings.NewReplacer("Deployment", "StatefulSet", "web", "db", "cpu: 3", "cpu: 0").Replace(secretive)
	others := `---
{kind: Node, metadata: {name: n1, annotations: {a: SECRET-12}}, spec: {providerID: SECRET-13}, status: {allocatable: {cpu: 4, pods: 9}, addresses: [{type: InternalIP, address: SECRET-14}]}}
---
{kind: PersistentVolume, metadata: {name: v}, spec: {csi: {driver: d, volumeHandle: 'SECRET-17#share', volumeAttributes: {key: SECRET-15}}}}
---
{kind: StorageClass, metadata: {name: s}, provisioner: p, parameters: {restuserkey: SECRET-18, a: //SECRET-23/x, b: SECRET-24.example.com, c: 'SECRET-25:/x'}, mountOptions: [password=SECRET-19]}
`
	explain(others, "-f", "-", "-apply", fileWith(t, secretive+"---"+set), "-save", saved)
	explain("", "-f", saved, "-apply", fileWith(t, strings.Replace(set, "SECRET-6", "SECRET-16", 1)), "-save", saved) // for ControllerRevisions
	dump, _ := shared(t, "-f", saved)
	for file, wantSecrets := range map[string]bool{saved: true, dump: false} {
		text, err := os.ReadFile(file)
		if _, after, found := strings.Cut(string(text), "SECRET"); err != nil || found != wantSecrets || !strings.Contains(string(text), "ControllerRevision") {
			t.Errorf("%s: %v, SECRET%.40s", file, err, after)
		}
	}
	// There is no room to surge, so only an unchanged template has the verdict yes.
	for _, changed := range []string{"nothing", "SECRET-2", "SECRET-4", "SECRET-6", "SECRET-7", "SECRET-9", "SECRET-10"} {
		r := explain("", "-f", dump, "-exit-code", "-apply", fileWith(t, strings.Replace(secretive, changed, "other", 1)))
		if (r.status == 0) != (changed == "nothing") || r.status != 0 && r.status != 3 {
			t.Errorf("with %s changed: %+v", changed, r)
		}
	}
}

func TestADumpReplacesNeitherItsInputNorALink(t *testing.T) {
	input := fileWith(t, bothYAML)
	wantText(t, explain("", "-f", input, "-share", input).stderr, "would replace its own input")
	wantText(t, explain("", "-f", input, "-share", t.TempDir()).stderr, "not a regular file")
	linked, link := fileWith(t, ""), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(linked, link); err != nil {
		t.Fatal(err)
	}
	explain("", "-f", input, "-share", link)
	wantText(t, explain("", "-f", linked).stdout, "nodes are available")
}

func TestAForbiddenListCountsOnlyWhereItMatters(t *testing.T) {
	forbidden := func(group, resource string) string {
		return fileWith(t, "{apiVersion: v1, kind: Status, reason: Forbidden, message: to ACCOUNT, details: {group: '"+group+"', kind: "+resource+"}}")
	}
	for _, c := range []struct {
		group, resource, question string
		status                    int
	}{
		{"policy", "poddisruptionbudgets", "-drain n1", 4},
		{"policy", "poddisruptionbudgets", "-pod demo/web-0", 0},
		{"", "resourcequotas", "-drain n1", 4},
		{"", "services", "-drain n1", 0},
		{"resource.k8s.io", "resourceslices", "-drain n1", 0},
		{"", "pods", "-drain n1", 1},
	} {
		input := append(strings.Fields(precheck), "-with", forbidden(c.group, c.resource))
		inputs := [][]string{input}
		if dump, ok := shared(t, input...); ok {
			inputs = append(inputs, []string{"-f", dump})
		}
		for _, input := range inputs {
			r := explain("", slices.Concat(input, strings.Fields(c.question), []string{"-exit-code"})...)
			if wantText(t, r.stdout+r.stderr, c.resource); r.status != c.status {
				t.Errorf("%s without %s: %+v", c.question, c.resource, r)
			}
		}
	}
}
