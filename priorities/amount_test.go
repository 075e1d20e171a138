package priorities_test

import (
	"encoding/json"
	"testing"

	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/priorities"
)

func TestAnAmountDecodesFromAnything(t *testing.T) {
	var got []priorities.Amount
	sf.Must(t, json.Unmarshal([]byte(`[5, "2Ki", "lots", {}, null]`), &got))
	sf.Same(t, "amounts", got, []priorities.Amount{5, 2048, -1, -1, 0})
}
