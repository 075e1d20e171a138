package command

import (
	"errors"
	"reflect"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

// checkApplied reports any part of -apply's files that would otherwise be ignored.
func checkApplied(applied *dump.Reader, o *options) error {
	kinds := applied.SkippedKinds()
	switch {
	case len(o.apply) == 0:
		return nil
	case applied.Has("KubeSchedulerConfiguration"):
		return errors.New("-apply holds a KubeSchedulerConfiguration: give that with -f")
	case len(kinds) == 0 && reflect.ValueOf(applied.Objects()).IsZero():
		return errors.New("the files of -apply hold no objects that affect scheduling")
	}
	return nil
}
