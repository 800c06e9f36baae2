package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// OwnerName stands for the holder of the API token, so no person can have this name.
const OwnerName = "owner"

// Limits on a person.
const (
	MaxIDs      = 32
	MaxFullName = 200
)

// Roles lists the roles that a person can have.
var Roles = []string{"owner", "member", "viewer"}

// A Person is someone who uses Errand under one name: in chat, on the page and through the API.
type Person struct {
	FullName string `yaml:"name" json:"name,omitempty"`
	Email    string `yaml:"email" json:"email,omitempty"`
	// Role is member by default.
	Role string `yaml:"role" oneof:"owner member viewer" json:"role"`
	// IDs have the form CHANNEL/SENDER.
	IDs    []string `yaml:"ids" json:"ids,omitempty"`
	Budget Budget   `yaml:"budget" json:"budget,omitzero"`
}

// Check implements Checker.
func (p *Person) Check(report func(key, problem string)) {
	if len(p.FullName) > MaxFullName || strings.ContainsAny(p.FullName, "\r\n") {
		report("name", fmt.Sprintf("must be one line of at most %d bytes", MaxFullName))
	}
	if address, err := mail.ParseAddress(p.Email); p.Email != "" && (err != nil || address.Address != p.Email) {
		report("email", "must be one address, such as ann@example.com")
	}
	if len(p.IDs) > MaxIDs {
		report("ids", fmt.Sprintf("a person can have at most %d ids", MaxIDs))
	}
	for _, id := range p.IDs {
		if channel, sender, _ := strings.Cut(id, "/"); channel == "" || sender == "" || sender == "*" || strings.ContainsAny(id, " \t,") {
			report("ids", fmt.Sprintf("%q is not CHANNEL/SENDER; /whoami in a chat shows a sender's id", id))
		}
	}
}

// A Budget limits what may be spent. A zero field is no limit.
type Budget struct {
	DailyUSD      float64 `yaml:"daily_usd" json:"daily_usd,omitempty"`
	MonthlyUSD    float64 `yaml:"monthly_usd" json:"monthly_usd,omitempty"`
	DailyTokens   int     `yaml:"daily_tokens" json:"daily_tokens,omitempty"`
	MonthlyTokens int     `yaml:"monthly_tokens" json:"monthly_tokens,omitempty"`
}

// Keys lists the limits that are set, as the config writes them.
func (b Budget) Keys() (keys []string) {
	for i, limit := range []float64{b.DailyUSD, b.MonthlyUSD, float64(b.DailyTokens), float64(b.MonthlyTokens)} {
		if limit > 0 {
			keys = append(keys, []string{"daily_usd", "monthly_usd", "daily_tokens", "monthly_tokens"}[i]+": "+strconv.FormatFloat(limit, 'f', -1, 64))
		}
	}
	return keys
}

// InUSD reports whether the budget limits money.
func (b Budget) InUSD() bool { return b.DailyUSD > 0 || b.MonthlyUSD > 0 }

// A Price is what a model costs, in USD for a million tokens.
type Price struct {
	Input  float64 `yaml:"input,required"`
	Output float64 `yaml:"output,required"`
}

// ParseAmount reads an amount of money, such as 5, 0.25 or $5.
func ParseAmount(text string) (float64, error) {
	amount, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(text), "$"), 64)
	if err != nil || amount < 0 || amount > 1e9 || math.IsNaN(amount) {
		return 0, errors.New("must be an amount in USD from 0 to 1000000000, with a point for decimals, such as 2.50")
	}
	return amount, nil
}

// SignIn holds the ways to sign in besides links and tokens.
type SignIn struct {
	OIDC *OIDC `yaml:"oidc"`
}

// OIDC is an OpenID Connect provider.
type OIDC struct {
	Issuer       string `yaml:"issuer,required"`
	ClientID     string `yaml:"client_id,required"`
	ClientSecret Secret `yaml:"client_secret"`
	// Groups holds the role that each of the provider's groups gives.
	Groups map[string]string `yaml:"groups"`
}

// Check implements Checker.
func (o *OIDC) Check(report func(key, problem string)) {
	for group, role := range o.Groups {
		if !slices.Contains(Roles, role) {
			report("groups", fmt.Sprintf("the role of %q must be owner, member or viewer", group))
		}
	}
}

func (d *decoder) checkPeople(c *Config) {
	d.checkSectionNames("people")
	if u, err := url.Parse(c.URL); c.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Trim(u.Path, "/") != "") {
		d.failField(&c.URL, "url must be the address at which people open Errand, such as https://errand.example.com, with no path")
	}
	c.URL = strings.TrimSuffix(c.URL, "/")
	for _, e := range d.root.EntriesOf("people") {
		if strings.EqualFold(e.Key.Text, OwnerName) {
			d.addFault(e.Key, "%q stands for the holder of the token; choose another name", e.Key.Text)
		}
	}
	usedBy := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.People)) {
		if c.People[name] == nil {
			c.People[name] = &Person{}
		}
		p := c.People[name]
		if p.Role == "" {
			p.Role = "member"
		}
		claim := func(field any, key string) {
			if other := usedBy[key]; other != "" && other != name {
				d.failField(field, "%s also belongs to %s; it can name only one person", key, other)
			}
			usedBy[key] = name
		}
		for _, id := range p.IDs {
			claim(&p.IDs, id)
		}
		if p.Email != "" {
			claim(&p.Email, strings.ToLower(p.Email))
		}
	}
}
