package main

import "errors"

func arbiterByDefault(*cluster, *options) (run bool, skipped string) { return false, "" }

func prepareArbiter(*cluster, *options) (evaluator, error) {
	return nil, errors.New("the policy arbiter is not built yet")
}
