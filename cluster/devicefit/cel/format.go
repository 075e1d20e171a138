package cel

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	names "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A format is a named rule for strings.
type format struct {
	name  string
	check func(string) (faults []string)
	// patternSize is the length of pattern that Kubernetes charges a check for.
	patternSize int
}

var formats = &kind[*format]{cel.ObjectType("kubernetes.NamedFormat"), func(a, b *format) ref.Val { return types.Bool(a == b) }}

func knownFormats() []*format {
	name := func(check names.ValidateNameFunc, prefix bool) func(string) []string {
		return func(s string) []string { return check(s, prefix) }
	}
	unless := func(valid func(string) bool, fault string) func(string) []string {
		return func(s string) []string {
			if valid(s) {
				return nil
			}
			return []string{fault}
		}
	}
	uuid := regexp.MustCompile(`^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$`)
	timeOfDay := regexp.MustCompile(`^([01]\d|2[0-3])(:[0-5]\d){2}(.\d+)?(z|[-+]\d\d:\d\d)$`)
	isDateTime := func(s string) bool {
		parts := strings.Split(strings.ToLower(s), "t")
		return len(parts) > 1 && isDate(parts[0]) && timeOfDay.MatchString(parts[1])
	}
	return []*format{
		{"dns1123Label", name(names.NameIsDNSLabel, false), 30},
		{"dns1123LabelPrefix", name(names.NameIsDNSLabel, true), 30},
		{"dns1123Subdomain", name(names.NameIsDNSSubdomain, false), 60},
		{"dns1123SubdomainPrefix", name(names.NameIsDNSSubdomain, true), 60},
		{"dns1035Label", name(names.NameIsDNS1035Label, false), 30},
		{"dns1035LabelPrefix", name(names.NameIsDNS1035Label, true), 30},
		{"qualifiedName", validation.IsQualifiedName, 60},
		{"labelValue", validation.IsValidLabelValue, 40},
		{"uri", checkURI, 1103},
		{"uuid", unless(uuid.MatchString, "does not match the UUID format"), 70},
		{"byte", unless(isBase64, "invalid base64"), 84},
		{"date", unless(isDate, "invalid date"), 71},
		{"datetime", unless(isDateTime, "invalid datetime"), 71},
	}
}

func checkURI(s string) []string {
	if _, err := url.ParseRequestURI(s); err != nil {
		return []string{err.Error()}
	}
	return nil
}

func isBase64(s string) bool {
	_, err := base64.StdEncoding.DecodeString(s)
	return err == nil && s != "" && !strings.ContainsAny(s, "\r\n")
}

func isDate(s string) bool {
	_, err := time.Parse(time.DateOnly, s)
	return err == nil
}

func formatFunctions() []cel.EnvOption {
	known := knownFormats()
	options := []cel.EnvOption{
		function("format.named", cel.OptionalType(formats.celType), func(args ...ref.Val) ref.Val {
			for _, f := range known {
				if f.name == as[string](args[0]) {
					return types.OptionalOf(formats.of(f))
				}
			}
			return types.OptionalNone
		}, cel.StringType),
		method("validate", cel.OptionalType(cel.ListType(cel.StringType)), func(args ...ref.Val) ref.Val {
			if faults := as[*format](args[0]).check(as[string](args[1])); len(faults) > 0 {
				return types.OptionalOf(stringList(faults))
			}
			return types.OptionalNone
		}, formats.celType, cel.StringType),
	}
	for _, f := range known {
		options = append(options, function("format."+f.name, formats.celType, func(...ref.Val) ref.Val { return formats.of(f) }))
	}
	return options
}
