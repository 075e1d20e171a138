package packing

import (
	"math"
	"slices"
)

// Amounts has one number for each resource. All Amounts of one problem have the same length.
type Amounts []float64

// Add adds n times the other amounts.
func (a Amounts) Add(other Amounts, n float64) {
	for i := range a {
		a[i] += n * other[i]
	}
}

// Dot returns the sum of the products: what the amounts are worth at these rates.
func (a Amounts) Dot(rates Amounts) (sum float64) {
	for i := range a {
		sum += float64(a[i] * rates[i]) // The conversion forbids a fused multiply-add, so that all CPUs agree.
	}
	return sum
}

// Holds returns how many times a request fits.
func (a Amounts) Holds(request Amounts) int {
	n := float64(math.MaxInt32)
	for i, amount := range request {
		if amount > 0 {
			n = min(n, a[i]/amount)
		}
	}
	return int(max(0, n))
}

// Rates returns a price for each resource, such that no machine's room is worth more than the
// machine costs, and the demand is worth as much as can be. That worth is a lower bound: any
// machines with room for the demand cost at least that much. A resource that no machine has gets 0.
//
// It is the dual of a linear program, solved by the simplex method with Bland's rule.
func Rates(machines []Machine, demand Amounts) Amounts {
	const tiny = 1e-9
	// Each row says: slack = row[n] − Σ row[j] × variable j. The last row is the negated objective.
	n, scale := len(demand), make(Amounts, len(demand))
	for _, m := range machines {
		for j := range n {
			scale[j] = max(scale[j], m.Room[j])
		}
	}
	scaled := func(a Amounts, sign, constant float64) Amounts {
		row := append(make(Amounts, n, n+1), constant)
		for j := range n {
			if scale[j] > 0 {
				row[j] = sign * max(0, a[j]) / scale[j]
			}
		}
		return row
	}
	var rows []Amounts
	for _, m := range machines {
		rows = append(rows, scaled(m.Room, 1, m.Price))
	}
	rows = append(rows, scaled(demand, -1, 0))
	// Variables below n are the rates, and the others the machines' slack.
	inColumn, inRow := make([]int, n), make([]int, len(machines))
	for j := range inColumn {
		inColumn[j] = j
	}
	for i := range inRow {
		inRow[i] = n + i
	}
	for range 50 * (n + len(machines)) {
		entering, leaving := -1, -1
		for j := range n {
			if rows[len(machines)][j] < -tiny && (entering < 0 || inColumn[j] < inColumn[entering]) {
				entering = j
			}
		}
		ratio := func(i int) float64 { return rows[i][n] / rows[i][entering] }
		for i := 0; entering >= 0 && i < len(machines); i++ {
			if rows[i][entering] > tiny && (leaving < 0 || ratio(i) < ratio(leaving) || ratio(i) == ratio(leaving) && inRow[i] < inRow[leaving]) {
				leaving = i
			}
		}
		if leaving < 0 {
			break
		}
		pivot(rows, leaving, entering)
		inRow[leaving], inColumn[entering] = inColumn[entering], inRow[leaving]
	}
	rates := make(Amounts, n)
	for j := range n {
		if i := slices.Index(inRow, j); i >= 0 {
			rates[j] = max(0, rows[i][n]/scale[j])
		}
	}
	return rates
}

// pivot swaps the variable of a row with that of a column.
func pivot(rows []Amounts, r, c int) {
	p := rows[r][c]
	rows[r][c] = 1
	for j := range rows[r] {
		rows[r][j] /= p
	}
	for i, row := range rows {
		if factor := row[c]; i != r && factor != 0 {
			row[c] = 0
			row.Add(rows[r], -factor)
		}
	}
}
