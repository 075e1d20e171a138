package cel

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"
)

var deviceType = cel.ObjectType("kubernetes.DRADevice")

// deviceTypes tells the type checker of the device's fields. At run time a device is a map.
type deviceTypes struct {
	types.Provider
	fields map[string]*cel.Type
}

func declareDevice(env *cel.Env) (*cel.Env, error) {
	byDomainAndName := func(t *cel.Type) *cel.Type { return cel.MapType(cel.StringType, cel.MapType(cel.StringType, t)) }
	return cel.CustomTypeProvider(&deviceTypes{env.CELTypeProvider(), map[string]*cel.Type{
		"driver": cel.StringType, "allowMultipleAllocations": cel.BoolType,
		"attributes": byDomainAndName(cel.AnyType), "capacity": byDomainAndName(quantities.celType),
	}})(env)
}

func (p *deviceTypes) FindStructType(name string) (*types.Type, bool) {
	if name == deviceType.TypeName() {
		return types.NewTypeTypeWithParam(deviceType), true
	}
	return p.Provider.FindStructType(name)
}

func (p *deviceTypes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if name != deviceType.TypeName() {
		return p.Provider.FindStructFieldType(name, field)
	}
	t, found := p.fields[field]
	return &types.FieldType{Type: t}, found
}

// domains holds values by domain and name.
type domains map[string]map[ref.Val]ref.Val

func (d domains) put(driver string, qualified resourcev1.QualifiedName, value ref.Val) {
	domain, name, hasDomain := strings.Cut(string(qualified), "/")
	if !hasDomain {
		domain, name = driver, domain
	}
	if d[domain] == nil {
		d[domain] = map[ref.Val]ref.Val{}
	}
	// Of "name" and "driver/name" the second wins, as it does for constraints.
	if _, has := d[domain][types.String(name)]; hasDomain || !has {
		d[domain][types.String(name)] = value
	}
}

func (d domains) value() ref.Val {
	outer := make(map[ref.Val]ref.Val, len(d))
	for domain, names := range d {
		outer[types.String(domain)] = sortedMap{mapOf(names), names}
	}
	return anyDomain{sortedMap{mapOf(outer), outer}}
}

func mapOf(entries map[ref.Val]ref.Val) traits.Mapper {
	return types.NewRefValMap(types.DefaultTypeAdapter, entries)
}

// A sortedMap has strings for keys, and yields them in order. A verdict is kept, so it must not depend on chance.
type sortedMap struct {
	traits.Mapper
	entries map[ref.Val]ref.Val
}

func (m sortedMap) Iterator() traits.Iterator {
	keys := slices.SortedFunc(maps.Keys(m.entries), func(a, b ref.Val) int { return strings.Compare(as[string](a), as[string](b)) })
	return types.NewRefValList(types.DefaultTypeAdapter, keys).Iterator()
}

// anyDomain makes a domain that the device lacks an empty map, and no error.
type anyDomain struct{ sortedMap }

func (m anyDomain) Find(key ref.Val) (ref.Val, bool) {
	if names, found := m.Mapper.Find(key); found {
		return names, true
	}
	return mapOf(nil), true
}

func deviceValue(driver string, api *resourcev1.Device) (ref.Val, error) {
	attributes, capacity := domains{}, domains{}
	var fault error
	var faulty resourcev1.QualifiedName
	for name, attribute := range api.Attributes {
		value, err := attributeValue(attribute)
		if err != nil && (fault == nil || name < faulty) {
			fault, faulty = err, name
		}
		attributes.put(driver, name, value)
	}
	if fault != nil {
		return nil, fmt.Errorf("attribute %s: %w", faulty, fault)
	}
	for name, c := range api.Capacity {
		capacity.put(driver, name, quantities.of(quantity{Quantity: c.Value}))
	}
	return mapOf(map[ref.Val]ref.Val{
		types.String("driver"): types.String(driver), types.String("allowMultipleAllocations"): types.Bool(ptr.Deref(api.AllowMultipleAllocations, false)),
		types.String("attributes"): attributes.value(), types.String("capacity"): capacity.value(),
	}), nil
}

func attributeValue(a resourcev1.DeviceAttribute) (ref.Val, error) {
	switch {
	case a.IntValue != nil:
		return types.Int(*a.IntValue), nil
	case a.BoolValue != nil:
		return types.Bool(*a.BoolValue), nil
	case a.StringValue != nil:
		return types.String(*a.StringValue), nil
	case a.VersionValue != nil:
		v, err := parseSemver(*a.VersionValue)
		return semvers.of(v), err
	default:
		return nil, errors.New("unsupported attribute value")
	}
}
