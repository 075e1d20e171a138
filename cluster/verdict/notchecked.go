package verdict

import "strings"

const notCheckedPrefix = "not checked: "

// NotChecked returns a finding about something that was not judged, such as
// "the extender at http://example.com".
func NotChecked(code Code, effect Effect, what string) Finding {
	return Finding{Code: code, Effect: effect, Message: notCheckedPrefix + what}
}

// Unjudged returns what the findings say was not judged, each thing once.
func Unjudged(findings []Finding) (things []string) {
	seen := map[string]bool{}
	for _, f := range findings {
		what, marked := strings.CutPrefix(f.Message, notCheckedPrefix)
		if (marked || f.Effect == EffectUnknown) && !seen[what] {
			things, seen[what] = append(things, what), true
		}
	}
	return things
}
