package cel

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// A semver is a version as semver.org defines it, less the build, which no comparison reads.
type semver struct {
	numbers    [3]uint64
	prerelease []string
}

var semvers = &kind[semver]{cel.ObjectType("kubernetes.Semver"), func(a, b semver) ref.Val { return types.Bool(a.compare(b) == 0) }}

const digits = "0123456789"

func isNumeric(s string) bool { return strings.Trim(s, digits) == "" }

func isIdentifier(s string) bool {
	return s != "" && strings.Trim(s, digits+"-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// parseNumber refuses a leading zero.
func parseNumber(s string) (uint64, bool) {
	n, err := strconv.ParseUint(s, 10, 64)
	return n, err == nil && (s == "0" || s[0] != '0')
}

func parseSemver(text string) (v semver, _ error) {
	rest, build, hasBuild := strings.Cut(text, "+")
	rest, prerelease, hasPrerelease := strings.Cut(rest, "-")
	numbers := strings.Split(rest, ".")
	valid := len(numbers) == len(v.numbers)
	for i := 0; valid && i < len(numbers); i++ {
		v.numbers[i], valid = parseNumber(numbers[i])
	}
	if hasPrerelease {
		v.prerelease = strings.Split(prerelease, ".")
	}
	for _, part := range v.prerelease {
		_, isNumber := parseNumber(part)
		valid = valid && isIdentifier(part) && isNumeric(part) == isNumber
	}
	for part := range strings.SplitSeq(build, ".") {
		valid = valid && (!hasBuild || isIdentifier(part))
	}
	if !valid {
		return v, fmt.Errorf("%q is not a semantic version", text)
	}
	return v, nil
}

// normalized drops a leading v and leading zeros, and fills up a short version: v01.2 becomes 1.2.0.
func normalized(text string) string {
	parts := strings.SplitN(strings.TrimPrefix(text, "v"), ".", 3)
	for i, part := range parts {
		if len(part) < 2 {
			continue
		}
		if parts[i] = strings.TrimLeft(part, "0"); strings.IndexAny(parts[i], digits) != 0 {
			parts[i] = "0" + parts[i]
		}
	}
	return strings.Join(append(parts, "0", "0")[:3], ".")
}

func (v semver) compare(other semver) int {
	if order := slices.Compare(v.numbers[:], other.numbers[:]); order != 0 {
		return order
	}
	if v.prerelease == nil || other.prerelease == nil {
		return cmp.Compare(len(other.prerelease), len(v.prerelease)) // A release follows its prereleases.
	}
	return slices.CompareFunc(v.prerelease, other.prerelease, func(a, b string) int {
		switch {
		case isNumeric(a) && isNumeric(b):
			return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
		case isNumeric(a):
			return -1
		case isNumeric(b):
			return +1
		default:
			return cmp.Compare(a, b)
		}
	})
}

func semverFunctions() []cel.EnvOption {
	k := semvers
	parse := func(args []ref.Val) (semver, error) {
		if as[bool](args[1]) {
			return parseSemver(normalized(as[string](args[0])))
		}
		return parseSemver(as[string](args[0]))
	}
	options := append(k.parsers("semver", "isSemver", parseSemver),
		function("semver", k.celType, func(args ...ref.Val) ref.Val { return k.orError(parse(args)) }, cel.StringType, cel.BoolType),
		function("isSemver", cel.BoolType, func(args ...ref.Val) ref.Val {
			_, err := parse(args)
			return types.Bool(err == nil)
		}, cel.StringType, cel.BoolType))
	for i, name := range []string{"major", "minor", "patch"} {
		options = append(options, k.getter(name, cel.IntType, func(v semver) ref.Val { return types.Int(v.numbers[i]) }))
	}
	return append(options, k.comparisons(semver.compare)...)
}
