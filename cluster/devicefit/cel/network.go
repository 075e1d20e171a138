package cel

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

var (
	urls  = &kind[*url.URL]{cel.ObjectType("kubernetes.URL"), func(a, b *url.URL) ref.Val { return types.Bool(a.String() == b.String()) }}
	ips   = &kind[netip.Addr]{cel.OpaqueType("net.IP"), func(a, b netip.Addr) ref.Val { return types.Bool(a == b) }}
	cidrs = &kind[netip.Prefix]{cel.OpaqueType("net.CIDR"), func(a, b netip.Prefix) ref.Val { return types.Bool(a == b) }}
)

// parseURL takes an absolute URL or path. The first parser checks that, but would take a fragment as part of the path.
func parseURL(text string) (*url.URL, error) {
	if _, err := url.ParseRequestURI(text); err != nil {
		return nil, err
	}
	return url.Parse(text)
}

func urlFunctions() []cel.EnvOption {
	options := []cel.EnvOption{
		function("url", urls.celType, func(args ...ref.Val) ref.Val { return urls.orError(parseURL(as[string](args[0]))) }, cel.StringType),
		function("isURL", cel.BoolType, func(args ...ref.Val) ref.Val { return types.Bool(checkURI(as[string](args[0])) == nil) }, cel.StringType),
		urls.getter("getQuery", cel.MapType(cel.StringType, cel.ListType(cel.StringType)), func(u *url.URL) ref.Val {
			query := map[ref.Val]ref.Val{}
			for key, values := range u.Query() {
				query[types.String(key)] = stringList(values)
			}
			return sortedMap{mapOf(query), query}
		}),
	}
	for name, get := range map[string]func(*url.URL) string{
		"getScheme": func(u *url.URL) string { return u.Scheme }, "getHost": func(u *url.URL) string { return u.Host },
		"getHostname": (*url.URL).Hostname, "getPort": (*url.URL).Port, "getEscapedPath": (*url.URL).EscapedPath,
	} {
		options = append(options, urls.getter(name, cel.StringType, func(u *url.URL) ref.Val { return types.String(get(u)) }))
	}
	return options
}

func parseIP(text string) (netip.Addr, error) {
	ip, err := netip.ParseAddr(text)
	if err == nil && (ip.Zone() != "" || ip.Is4In6()) {
		err = fmt.Errorf("the address %q has a zone, or is an IPv4 address mapped to IPv6", text)
	}
	return ip, err
}

func parseCIDR(text string) (netip.Prefix, error) {
	cidr, err := netip.ParsePrefix(text)
	if err == nil && cidr.Addr().Is4In6() {
		err = fmt.Errorf("the network %q is an IPv4 network mapped to IPv6", text)
	}
	return cidr, err
}

func addressFunctions() []cel.EnvOption {
	asText := func(args ...ref.Val) ref.Val { return types.String(as[fmt.Stringer](args[0]).String()) }
	options := []cel.EnvOption{
		cel.Types(ips.celType, cidrs.celType),
		function("string", cel.StringType, asText, ips.celType),
		function("string", cel.StringType, asText, cidrs.celType),
		function("ip.isCanonical", cel.BoolType, func(args ...ref.Val) ref.Val {
			ip, err := parseIP(as[string](args[0]))
			if err != nil {
				return types.WrapErr(err)
			}
			return types.Bool(ip.String() == as[string](args[0]))
		}, cel.StringType),
		ips.getter("family", cel.IntType, func(ip netip.Addr) ref.Val {
			if ip.Is4() {
				return types.Int(4)
			}
			return types.Int(6)
		}),
		cidrs.getter("ip", ips.celType, func(cidr netip.Prefix) ref.Val { return ips.of(cidr.Addr()) }),
		cidrs.getter("masked", cidrs.celType, func(cidr netip.Prefix) ref.Val { return cidrs.of(cidr.Masked()) }),
		cidrs.getter("prefixLength", cel.IntType, func(cidr netip.Prefix) ref.Val { return types.Int(cidr.Bits()) }),
	}
	for name, is := range map[string]func(netip.Addr) bool{
		"isUnspecified": netip.Addr.IsUnspecified, "isLoopback": netip.Addr.IsLoopback, "isGlobalUnicast": netip.Addr.IsGlobalUnicast,
		"isLinkLocalMulticast": netip.Addr.IsLinkLocalMulticast, "isLinkLocalUnicast": netip.Addr.IsLinkLocalUnicast,
	} {
		options = append(options, ips.getter(name, cel.BoolType, func(ip netip.Addr) ref.Val { return types.Bool(is(ip)) }))
	}
	return slices.Concat(options, ips.parsers("ip", "isIP", parseIP), cidrs.parsers("cidr", "isCIDR", parseCIDR),
		containment("containsIP", ips, parseIP, netip.Prefix.Contains),
		containment("containsCIDR", cidrs, parseCIDR, func(outer, inner netip.Prefix) bool { return outer.Bits() <= inner.Bits() && outer.Overlaps(inner) }))
}

// containment declares a method of networks that takes a value of the kind, or its text.
func containment[T any](name string, k *kind[T], parse func(string) (T, error), contains func(netip.Prefix, T) bool) []cel.EnvOption {
	call := func(args ...ref.Val) ref.Val {
		inner := args[1]
		if text, isText := inner.(types.String); isText {
			inner = k.orError(parse(string(text)))
		}
		if types.IsError(inner) {
			return inner
		}
		return types.Bool(contains(as[netip.Prefix](args[0]), as[T](inner)))
	}
	return []cel.EnvOption{method(name, cel.BoolType, call, cidrs.celType, k.celType), method(name, cel.BoolType, call, cidrs.celType, cel.StringType)}
}
