package fleet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A Machine is a type of node with one set of labels, such as one zone.
type Machine struct {
	// Node is the template of new nodes, and its name is the type's.
	Node *v1.Node
	// Price may be in any unit, such as dollars an hour.
	Price float64
}

// The limits of a catalogue.
const (
	// MaxMachines counts a type once for each set of labels.
	MaxMachines       = 50_000
	maxCatalogueBytes = 32 << 20
)

// ErrInvalidCatalogue is wrapped by the errors of [ReadCatalogue], except those of its reader.
var ErrInvalidCatalogue = errors.New("invalid catalogue")

const resourcePrefix = "resource:"

var requiredColumns = []string{"name", "cpu", "memory", "pods", "price"}

// ReadCatalogue reads CSV with the columns name, cpu, memory, pods and price, in any
// order. Amounts are allocatable. A column "resource:NAME" is another resource, "taints"
// has taints as kubectl writes them, and any other column is a label. A label's cell may
// list several values with spaces between, and the type is then offered with each.
func ReadCatalogue(r io.Reader) (machines []Machine, err error) {
	limited := &io.LimitedReader{R: r, N: maxCatalogueBytes}
	rows := csv.NewReader(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	rows.FieldsPerRecord, rows.TrimLeadingSpace = -1, true
	var columns []string
	for {
		cells, err := rows.Read()
		if _, malformed := errors.AsType[*csv.ParseError](err); malformed {
			err = fmt.Errorf("%w: %w", ErrInvalidCatalogue, err)
		}
		switch {
		case limited.N == 0 || len(machines) > MaxMachines:
			return nil, fmt.Errorf("%w: it has more than %d machines or %d MiB", ErrInvalidCatalogue, MaxMachines, maxCatalogueBytes>>20)
		case errors.Is(err, io.EOF) && len(machines) == 0:
			return nil, fmt.Errorf("%w: it lists no machine", ErrInvalidCatalogue)
		case errors.Is(err, io.EOF):
			return machines, nil
		case err != nil:
			return nil, err
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		var variants []Machine
		switch {
		case strings.Join(cells, "") == "": // Spreadsheets keep rows that once held something.
		case columns == nil:
			columns, err = readHeader(cells)
		default:
			variants, err = readRow(columns, cells)
		}
		if machines = append(machines, variants...); err != nil {
			line, _ := rows.FieldPos(0)
			return nil, fmt.Errorf("%w: line %d: %w", ErrInvalidCatalogue, line, err)
		}
	}
}

func readHeader(columns []string) ([]string, error) {
	for i, column := range columns {
		if lower := strings.ToLower(column); lower == "taints" || slices.Contains(requiredColumns, lower) {
			columns[i] = lower
		} else if column == string(v1.ResourceEphemeralStorage) || strings.HasPrefix(column, v1.ResourceHugePagesPrefix) {
			columns[i] = resourcePrefix + column // Nobody means these as labels.
		}
	}
	for _, column := range requiredColumns {
		if !slices.Contains(columns, column) {
			return nil, fmt.Errorf("the header must have %s with commas between, but it is %.80q", strings.Join(requiredColumns, ", "), strings.Join(columns, ","))
		}
	}
	for i, column := range columns {
		switch {
		case column == "":
		case slices.Index(columns, column) < i:
			return nil, fmt.Errorf("the column %.80q is there twice", column)
		case len(validation.IsQualifiedName(strings.TrimPrefix(column, resourcePrefix))) > 0:
			return nil, fmt.Errorf("the column %.80q cannot be the name of a label or a resource", column)
		}
	}
	return columns, nil
}

// readRow returns a machine for each combination of the row's label values.
func readRow(columns, cells []string) ([]Machine, error) {
	m, sets := Machine{Node: &v1.Node{Status: v1.NodeStatus{Allocatable: v1.ResourceList{}}}}, []map[string]string{{}}
	for i := range max(len(columns), len(cells)) {
		var column, cell string
		if i < len(columns) {
			column = columns[i]
		}
		if i < len(cells) {
			cell = cells[i]
		}
		var err error
		switch {
		case cell == "" && slices.Contains(requiredColumns, column):
			return nil, fmt.Errorf("%s is empty", column)
		case cell == "":
		case column == "":
			return nil, fmt.Errorf("%.80q is in a column that has no name; a number needs a decimal point, not a comma", cell)
		case column == "name":
			m.Node.Name, err = cell, checkLabelValue(cell)
		case column == "price":
			if m.Price, err = strconv.ParseFloat(cell, 64); err != nil || !(m.Price > 0) || math.IsInf(m.Price, 0) {
				err = errors.New("write a number above 0 with a decimal point and no currency, such as 0.17")
			}
		case column == "taints":
			m.Node.Spec.Taints, err = parseTaints(cell)
		case strings.HasPrefix(column, resourcePrefix) || slices.Contains(requiredColumns, column):
			name := v1.ResourceName(strings.TrimPrefix(column, resourcePrefix))
			m.Node.Status.Allocatable[name], err = parseAmount(name, cell)
		case strings.HasSuffix(column, "/gpu") && strings.Trim(cell, "0123456789") == "":
			err = fmt.Errorf("that would be a label; call the column %s%s", resourcePrefix, column)
		default:
			values := strings.Fields(cell)
			for _, value := range values {
				err = errors.Join(err, checkLabelValue(value))
			}
			if len(sets)*len(values) > MaxMachines {
				return nil, fmt.Errorf("its labels have more than %d combinations", MaxMachines)
			}
			sets = withEach(sets, column, values)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is %.80q: %w", column, cell, err)
		}
	}
	// No real machine has so many CPUs for its memory, so the CPUs were meant as millicores.
	const manyCPUs, leastMemoryEach = 500, 128 << 20
	if size := m.Node.Status.Allocatable; size.Cpu().Value() >= manyCPUs && size.Memory().Value()/size.Cpu().Value() < leastMemoryEach {
		return nil, fmt.Errorf("cpu is %d whole CPUs: for thousandths, write %[1]dm", size.Cpu().Value())
	}
	var machines []Machine
	for _, own := range withEach(sets, v1.LabelInstanceTypeStable, []string{m.Node.Name}) {
		node := *m.Node
		node.Labels = own
		machines = append(machines, Machine{&node, m.Price})
	}
	return machines, nil
}

func checkLabelValue(value string) error {
	if len(validation.IsValidLabelValue(value)) > 0 {
		return errors.New("a label's value has at most 63 letters, digits, dots, dashes and underscores")
	}
	return nil
}

func parseAmount(name v1.ResourceName, text string) (resource.Quantity, error) {
	const leastMemory, longest = 1 << 20, 20
	if len(text) > longest || strings.ContainsAny(text, "eE") {
		text = "" // The parser can take minutes over a huge exponent.
	}
	amount, err := resource.ParseQuantity(text)
	switch {
	case err != nil || amount.Sign() < 0:
		return amount, errors.New("write an amount as Kubernetes does, such as 4, 3920m or 16Gi")
	case name == v1.ResourceMemory && amount.CmpInt64(leastMemory) < 0:
		return amount, errors.New("that is a number of bytes; add a unit, as in 16Gi")
	default:
		return amount, nil
	}
}

// parseTaints reads a list of KEY=VALUE:EFFECT, or KEY:EFFECT.
func parseTaints(text string) (taints []v1.Taint, err error) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		pair, effect, _ := strings.Cut(word, ":")
		key, value, _ := strings.Cut(pair, "=")
		taint := v1.Taint{Key: key, Value: value, Effect: v1.TaintEffect(effect)}
		if key == "" || !slices.Contains([]v1.TaintEffect{v1.TaintEffectNoSchedule, v1.TaintEffectPreferNoSchedule, v1.TaintEffectNoExecute}, taint.Effect) {
			return nil, errors.New("write a taint as KEY=VALUE:EFFECT, such as gpu=true:NoSchedule")
		}
		taints = append(taints, taint)
	}
	return taints, nil
}

// withEach returns a copy of each set of labels for each value of one more.
func withEach(sets []map[string]string, key string, values []string) (combined []map[string]string) {
	for _, set := range sets {
		for _, value := range values {
			combined = append(combined, labels.Merge(set, labels.Set{key: value}))
		}
	}
	return combined
}
