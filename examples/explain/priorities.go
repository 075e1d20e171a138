package main

import "errors"

func prioritiesByDefault(*cluster, *options) (run bool, skipped string) { return false, "" }

func preparePriorities(*cluster, *options) (evaluator, error) {
	return nil, errors.New("the policy priorities is not built yet")
}
