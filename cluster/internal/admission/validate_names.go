package admission

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These agree with k8s.io/apimachinery/pkg/util/validation. They are written out
// because its regular expressions would be most of the cost of creating a pod.

// isWord reports whether the text has 1 to limit letters and digits, with any of the
// signs between them.
func isWord(text string, limit int, capitals bool, signs string) bool {
	for i := range len(text) {
		c := text[i]
		alphanumeric := 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || capitals && 'A' <= c && c <= 'Z'
		if !alphanumeric && (i == 0 || i == len(text)-1 || strings.IndexByte(signs, c) < 0) {
			return false
		}
	}
	return text != "" && len(text) <= limit
}

func isDNSLabel(name string) bool { return isWord(name, 63, false, "-") }

func isDNSSubdomain(name string) bool {
	for part := range strings.SplitSeq(name, ".") {
		if !isWord(part, 253, false, "-") {
			return false
		}
	}
	return len(name) <= 253
}

func isLabelValue(value string) bool { return value == "" || isWord(value, 63, true, "-_.") }

func isLabelKey(key string) bool {
	if prefix, name, found := strings.Cut(key, "/"); found {
		return isDNSSubdomain(prefix) && name != "" && isLabelValue(name)
	}
	return key != "" && isLabelValue(key)
}

func validateText(path, text string, valid func(string) bool, what string) *fault {
	if valid(text) {
		return nil
	}
	return faultAt(path, "is %q, which is not a valid %s", text, what)
}

func validateKey(path, key string) *fault { return validateText(path, key, isLabelKey, "label key") }

func validateValues(values []string) *fault {
	return each("values", values, func(value *string) *fault { return validateText("", *value, isLabelValue, "label value") })
}

// validateName accepts "". An object may have a generateName, and a sketch needs no names.
func validateName(path, name string, valid func(string) bool) *fault {
	if name == "" {
		return nil
	}
	return validateText(path, name, valid, "name")
}

func validateLabels(path string, labels map[string]string) *fault {
	return firstByKey(labels, func(key, value string) *fault {
		if !isLabelKey(key) || !isLabelValue(value) {
			return faultAt(path, "has %s=%s, which is not a valid label", key, value)
		}
		return nil
	})
}

func validateSelector(path string, selector *metav1.LabelSelector) *fault {
	if selector == nil {
		return nil
	}
	if f := validateLabels("matchLabels", selector.MatchLabels); f != nil {
		return f.under(path)
	}
	return each("matchExpressions", selector.MatchExpressions, func(r *metav1.LabelSelectorRequirement) *fault {
		if f := validateRequirement(r.Key, string(r.Operator), r.Values); f != nil {
			return f
		}
		return validateValues(r.Values)
	}).under(path)
}

// validateRequirement is for the operators that all kinds of selector have.
func validateRequirement(key, operator string, values []string) *fault {
	switch metav1.LabelSelectorOperator(operator) {
	case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn:
		if len(values) == 0 {
			return faultAt("values", "is required for the operator %s", operator)
		}
	case metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist:
		if len(values) > 0 {
			return faultAt("values", "must be empty for the operator %s", operator)
		}
	default:
		return faultAt("operator", "is %q, which is not an operator", operator)
	}
	return validateKey("key", key)
}
