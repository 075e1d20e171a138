package server

import (
	"errors"
	"flag"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/examples/kube/extender"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

func TestParseFlags(t *testing.T) {
	type weights = map[extender.Policy]int64
	for args, want := range map[string]Config{
		"": {Address: "127.0.0.1:23000", Options: extender.Options{Policies: weights{"priorities": 1}}},
		"--bind-address=0.0.0.0 --allow-anonymous": {Address: "0.0.0.0:23000", Options: extender.Options{Policies: weights{"priorities": 1}}},
		"--bind-address=0.0.0.0 --tls-cert-file=a --tls-private-key-file=b --client-ca-file=c": {
			Address: "0.0.0.0:23000", CertFile: "a", KeyFile: "b", ClientCAFile: "c", Options: extender.Options{Policies: weights{"priorities": 1}},
		},
		"--port=1 --scheduler-strategy=spread --enabled-node-anti-affinity=MountPoint=8,Device": {Address: "127.0.0.1:1", Options: extender.Options{
			Policies:   weights{"priorities": 1},
			Priorities: priorities.Options{Strategy: priorities.Spread, AntiAffinityWeights: map[priorities.Kind]int64{priorities.KindMountPoint: 8, priorities.KindDevice: 5}},
		}},
		"--bind-address=::1 --policies=localstorage=3,pdb,topologyspread=0 --grace-period=1m --carina-namespace=carina": {Address: "[::1]:23000", Options: extender.Options{
			Policies: weights{"localstorage": 3, "pdb": 1, "topologyspread": 0}, CarinaNamespace: "carina", LocalStorage: localstorage.Options{GracePeriod: time.Minute},
		}},
		"--policies=localstorage --carina-config-map=disks-csi-config --localstorage-strategy=spreadout": {Address: "127.0.0.1:23000", Options: extender.Options{
			Policies: weights{"localstorage": 1}, CarinaConfigMap: "disks-csi-config", LocalStorage: localstorage.Options{Strategy: localstorage.Spreadout},
		}},
		"--policies=arbiter --arbiter-home-namespace=ops --arbiter-script-namespaces=ops,shop --arbiter-call-timeout=1s --arbiter-max-metric-age=5m --arbiter-estimate-new-pods": {
			Address: "127.0.0.1:23000", Options: extender.Options{Policies: weights{"arbiter": 1}, Arbiter: arbiter.Options{
				HomeNamespace: "ops", ScriptNamespaces: []string{"ops", "shop"}, CallTimeout: time.Second, MaxMetricAge: 5 * time.Minute, EstimateNewPods: true,
			}},
		},
	} {
		if got, err := ParseFlags(strings.Fields(args), io.Discard); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %+v (%v)\nwant %+v", args, got, err, want)
		}
	}
}

func TestAFaultyFlagIsRefusedWithItsCause(t *testing.T) {
	for args, want := range map[string]string{
		"--policies=spread":                                            `unknown policy "spread": the policies are [topologyspread `,
		"--policies=":                                                  `unknown policy ""`,
		"--policies=pdb,pdb":                                           "listed twice",
		"--policies=pdb=x":                                             "not a whole number",
		"--policies=arbiter=101":                                       "want 0 to 100",
		"--policies=arbiter=-1":                                        "want 0 to 100",
		"--scheduler-strategy=Spread":                                  "binpack",
		"--enabled-node-anti-affinity=Device=11":                       "enabled-node-anti-affinity",
		"--policies=pdb --scheduler-strategy=spread":                   "--scheduler-strategy needs priorities in --policies",
		"--policies=localstorage --grace-period=-1s":                   "invalid options",
		"--policies=arbiter --arbiter-script-namespaces=":              `"" is not the name of a namespace`,
		"--policies=localstorage --localstorage-strategy=tight":        `strategy "tight" is neither binpack nor spreadout`,
		"--policies=localstorage --carina-config-map=a,b":              `"a,b" is not the name of a ConfigMap`,
		"--carina-config-map=a":                                        "--carina-config-map needs localstorage in --policies",
		"--tls-cert-file=a":                                            "need each other",
		"--client-ca-file=a":                                           "--client-ca-file needs --tls-cert-file",
		"--bind-address=":                                              "--bind-address is empty",
		"--bind-address=127.0.0.1:80":                                  "bind-address",
		"--bind-address=0.0.0.0":                                       "--bind-address=0.0.0.0 needs --client-ca-file",
		"--bind-address=:: --tls-cert-file=a --tls-private-key-file=b": "--bind-address=:: needs --client-ca-file",
		"--allow-anonymous --client-ca-file=a":                         "exclude each other",
		"--port=65536":                                                 "--port must be between 0 and 65535",
		"scheduler":                                                    `unexpected argument "scheduler"`,
	} {
		if _, err := ParseFlags(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", args, err, want)
		}
	}
}

func TestHelpListsEveryPolicysFlags(t *testing.T) {
	var help strings.Builder
	if _, err := ParseFlags([]string{"-h"}, &help); !errors.Is(err, flag.ErrHelp) {
		t.Fatalf("got %v, want flag.ErrHelp", err)
	}
	for name := range policyOfFlag {
		if !strings.Contains(help.String(), "  -"+name) {
			t.Errorf("the help lacks %s", name)
		}
	}
}
