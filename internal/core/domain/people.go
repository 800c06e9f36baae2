package domain

import "errand/internal/config"

// A Person is someone with a name, from the config or from the store.
type Person struct {
	Name string `json:"-"`
	config.Person
	// Stored is false for a person in the config.
	Stored bool `json:"-"`
	// Paired means that a pairing made the person. Outside chat they are offered only what their channels offer.
	Paired bool `json:"paired,omitempty"`
	// Subject is set if a provider's group admitted the person. It is the provider's id for them.
	Subject string `json:"subject,omitempty"`
}

// An Amount is money and tokens.
type Amount struct {
	USD    float64
	Tokens int64
}

// Plus returns the sum of two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.USD + b.USD, a.Tokens + b.Tokens} }

// Totals are the amounts of one day, and of its month so far.
type Totals struct{ Day, Month Amount }

// Plus returns the sum of two totals.
func (t Totals) Plus(u Totals) Totals { return Totals{t.Day.Plus(u.Day), t.Month.Plus(u.Month)} }
