package main

import "errors"

// answerEvictions answers -evict and -drain.
func answerEvictions(*cluster, *options, *printer) error {
	return errors.New("-evict and -drain are not built yet")
}
