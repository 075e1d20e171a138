package main

import "errors"

func localStorageByDefault(*cluster, *options) (run bool, skipped string) { return false, "" }

func prepareLocalStorage(*cluster, *options) (evaluator, error) {
	return nil, errors.New("the policy localstorage is not built yet")
}
