package access

import (
	"crypto/rand"
	"slices"
	"strings"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
)

// Pair calls approve, and then gives a sender's id to the stored person with a name, who may be new. It calls
// approve only if that can be done. If name is empty, it makes one up. A sender who already has a name, or who
// cannot be stored, is then only approved. It returns the sender's name, if any.
func (d *Directory) Pair(by identity.Principal, sender identity.Person, name string, approve func() error) (string, error) {
	if err := by.Check(identity.Administer); err != nil {
		return "", err
	}
	d.changing.Lock()
	defer d.changing.Unlock()
	s := d.state.Load()
	p := domain.Person{Name: name, Person: config.Person{Role: "member"}, Paired: true}
	if name == "" {
		p.Name = s.freeName(sender)
	} else if known := s.people[identity.Person{Name: name}]; known != nil {
		p = known.Person
	}
	if !slices.Contains(p.IDs, sender.String()) {
		p.IDs = append(slices.Clip(p.IDs), sender.String())
	}
	if err := s.checkStored(p); err != nil && name != "" {
		return "", err
	} else if err != nil {
		known, _ := d.Find(sender)
		return known.Name, approve()
	}
	if err := approve(); err != nil {
		return "", err
	}
	return p.Name, d.save(p)
}

// freeName returns CHANNEL-SENDER, or a random name if that is taken or not valid.
func (s *state) freeName(sender identity.Person) string {
	if name := sender.Channel + "-" + sender.Sender; config.ValidName(name) && s.people[identity.Person{Name: name}] == nil {
		return name
	}
	return "person-" + strings.ToLower(rand.Text()[:8])
}

// Unpair takes a sender's id from the stored person who has it, and ends its pairing. If a pairing made the person
// and this was their last id, it removes them. It does nothing for any other sender.
func (d *Directory) Unpair(by identity.Principal, sender identity.Person) error {
	p, _ := d.Find(sender)
	if !p.Stored {
		return nil
	}
	p.IDs = slices.DeleteFunc(slices.Clone(p.IDs), func(id string) bool { return id == sender.String() })
	if p.Paired && len(p.IDs) == 0 {
		return d.Remove(by, p.Name)
	}
	return d.Save(by, p)
}

// save stores a person who has been checked. An id that they lose also loses its pairing, which would let the
// sender in as a member. The caller holds d.changing.
func (d *Directory) save(p domain.Person) error {
	s := d.state.Load()
	var unpaired [][2]string
	if old := s.people[identity.Person{Name: p.Name}]; old != nil {
		for _, id := range old.profile.IDs[1:] {
			if !slices.Contains(p.IDs, id.String()) {
				unpaired = append(unpaired, [2]string{s.accounts[id.Channel], id.Sender})
			}
		}
	}
	if err := d.people.Save(p, unpaired...); err != nil {
		return err
	}
	return d.reload()
}
