package sandbox

import "fmt"

// Force makes a Manager use one tier, and at most one version of Landlock. It fails if that does not work here.
func (m *Manager) Force(tier Tier, abi int) error {
	s := support{tier: tier, abi: min(abi, detectSupport().abi), cause: "the test has chosen this tier"}
	m.support = func() support { return s }
	if tier == None {
		return nil
	}
	if err := trial(s); err != nil {
		return fmt.Errorf("%s: %w", tier, err)
	}
	return nil
}
