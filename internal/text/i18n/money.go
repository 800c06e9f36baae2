package i18n

import "fmt"

// USD writes an amount of money. An amount above zero never looks like zero.
func USD(amount float64) string {
	switch {
	case amount < 1e-9: // This is what rounding leaves of a sum.
		return "$0.00"
	case amount < 0.0001:
		return "<$0.0001"
	case amount < 0.1:
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// Cost writes what some runs have cost. unpriced counts those whose cost is not fully known.
func (p *Phrases) Cost(amount float64, runs, unpriced int) string {
	switch {
	case unpriced == 0:
		return USD(amount)
	case unpriced == runs && amount == 0:
		return p.CostUnknown
	}
	return fmt.Sprintf(p.CostPartlyKnown, USD(amount), unpriced, runs)
}
