package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

const (
	// MaxStoredPeople limits the people who are not in the config.
	MaxStoredPeople = 10_000
	// GroupMemory is how long a person counts as in a group chat after their last message to the bot there.
	// Platforms do not say when someone leaves a group.
	GroupMemory = 14 * 24 * time.Hour
	// maxGroups limits the groups that are remembered for one sender.
	maxGroups = 50
)

// ErrNoPerson means that nobody has a name.
var ErrNoPerson = errs.Refuse(errs.ErrNotFound, "there is no person of that name; `errand people` lists them")

// A person is an entry of the directory.
type person struct {
	domain.Person
	profile identity.Profile
}

// index adds people to s. A name or an id that is taken stays with the earlier person, so the config comes first.
func (s *state) index(people []domain.Person) {
	for _, p := range people {
		own := identity.Person{Name: p.Name}
		if s.people[own] != nil {
			continue
		}
		entry := &person{p, identity.Profile{Name: p.Name, FullName: p.FullName, IDs: []identity.Person{own}}}
		s.people[own] = entry
		for _, text := range p.IDs {
			id := identity.ParsePerson(text)
			if s.people[id] != nil {
				continue
			}
			s.people[id], entry.profile.IDs = entry, append(entry.profile.IDs, id)
			if rules := s.config.Channels[id.Channel]; rules != nil && slices.Contains(identity.Admins(rules), id.Sender) {
				entry.profile.AdminOf = append(entry.profile.AdminOf, id.Channel)
			}
			if p.Role == "owner" {
				s.owners[id.Channel] = append(s.owners[id.Channel], id.Sender)
			}
		}
	}
}

func (p *person) principal(as identity.Person) identity.Principal {
	return identity.Principal{Person: as, Role: identity.ParseRole(p.Role), Profile: new(p.profile)}
}

// SignedIn returns the principal of someone who has shown a credential, with their group chats. For a name
// that is no longer known, it may do nothing.
func (d *Directory) SignedIn(name string) (identity.Principal, error) {
	if name == config.OwnerName {
		return identity.Owner(), nil
	}
	p := d.state.Load().people[identity.Person{Name: name}]
	if p == nil {
		return identity.Principal{}, nil
	}
	principal := p.principal(identity.Person{Name: name})
	for _, sender := range p.profile.IDs[1:] {
		groups, err := d.people.Groups(sender, time.Now().Add(-GroupMemory), maxGroups)
		if err != nil {
			return identity.Principal{}, err
		}
		principal.Profile.Groups = append(principal.Profile.Groups, groups...)
	}
	return principal, nil
}

// SeenIn records that a person has written in a chat, if that is a group. It stores that at most once an hour.
func (d *Directory) SeenIn(p identity.Principal, chat *run.Destination) error {
	key := [2]string{p.Person.String(), chat.GroupKey()}
	if last, known := d.seen.Load(key); p.Profile == nil || key[1] == "" || known && time.Since(last.(time.Time)) < time.Hour {
		return nil
	}
	err := d.people.SeenInGroup(p.Person, key[1])
	if err == nil {
		d.seen.Store(key, time.Now())
	}
	return err
}

// People lists everyone by name.
func (d *Directory) People() (people []domain.Person) {
	for id, p := range d.state.Load().people {
		if id.Name != "" {
			people = append(people, p.Person)
		}
	}
	slices.SortFunc(people, func(a, b domain.Person) int { return cmp.Compare(a.Name, b.Name) })
	return people
}

// Find returns the person with a name or a sender.
func (d *Directory) Find(id identity.Person) (domain.Person, bool) {
	if p := d.state.Load().people[id]; p != nil {
		return p.Person, true
	}
	return domain.Person{}, false
}

// Name returns the name of the person with an id, or else the id as text.
func (d *Directory) Name(id identity.Person) string {
	p, _ := d.Find(id)
	return cmp.Or(p.Name, id.String())
}

// NameOf implements run.People.
func (d *Directory) NameOf(id identity.Person) string {
	p, _ := d.Find(id)
	return cmp.Or(p.FullName, p.Name, id.Sender, id.String())
}

// IDsOf implements run.People.
func (d *Directory) IDsOf(id identity.Person) []identity.Person {
	if p := d.state.Load().people[id]; p != nil {
		return p.profile.IDs
	}
	return nil
}

// Approvers implements run.People. It adds the owners who have an id on the channel, and leaves out viewers.
func (d *Directory) Approvers(channel string, admins []string) (senders []string, asker bool) {
	s := d.state.Load()
	for _, sender := range slices.Concat(admins, s.owners[channel]) {
		if p := s.people[identity.Person{Channel: channel, Sender: sender}]; (p == nil || p.Role != "viewer") && !slices.Contains(senders, sender) {
			senders = append(senders, sender)
		}
	}
	return senders, cmp.Or(cmp.Or(s.config.Channels[channel], &config.Channel{}).Approvers, s.config.Approvers) == "asker"
}

// Save adds or changes a stored person. It takes effect at once.
func (d *Directory) Save(by identity.Principal, p domain.Person) error {
	if err := by.Check(identity.Administer); err != nil {
		return err
	}
	d.changing.Lock()
	defer d.changing.Unlock()
	p.Role = cmp.Or(p.Role, "member")
	if err := d.state.Load().checkStored(p); err != nil {
		return err
	}
	return d.save(p)
}

func (s *state) checkStored(p domain.Person) error {
	var problems []string
	p.Check(func(key, problem string) { problems = append(problems, key+": "+problem) })
	if !config.ValidName(p.Name) || strings.EqualFold(p.Name, config.OwnerName) {
		problems = append(problems, "the name must be letters, digits, - and _, and not "+config.OwnerName)
	}
	if identity.ParseRole(p.Role) == identity.RoleNone {
		problems = append(problems, "role: must be owner, member or viewer")
	}
	if b := p.Budget; min(b.DailyUSD, b.MonthlyUSD) < 0 || min(b.DailyTokens, b.MonthlyTokens) < 0 {
		problems = append(problems, "budget: must not be negative")
	}
	if len(problems) > 0 {
		return errs.Refuse(errs.ErrInvalid, "the person is not valid: %s", strings.Join(problems, "; "))
	}
	if s.config.People[p.Name] != nil {
		return inConfig(p.Name)
	}
	if len(s.stored) >= MaxStoredPeople && s.people[identity.Person{Name: p.Name}] == nil {
		return errs.Refuse(errs.ErrBusy, "%d people are stored, which is the limit; remove some", MaxStoredPeople)
	}
	for id, other := range s.people {
		switch {
		case other.Name == p.Name:
		case id.Sender != "" && slices.Contains(p.IDs, id.String()):
			return errs.Refuse(errs.ErrConflict, "%s belongs to %s; take it from them first", id, other.Name)
		case p.Email != "" && strings.EqualFold(p.Email, other.Email):
			return errs.Refuse(errs.ErrConflict, "%s belongs to %s; take it from them first", p.Email, other.Name)
		}
	}
	return nil
}

func inConfig(name string) error {
	return errs.Refuse(errs.ErrConflict, "%s is in errand.yaml; change or remove them there", name)
}

// Remove removes a stored person, with their credentials and pairings. It takes effect at once.
func (d *Directory) Remove(by identity.Principal, name string) error {
	if err := by.Check(identity.Administer); err != nil {
		return err
	}
	d.changing.Lock()
	defer d.changing.Unlock()
	s := d.state.Load()
	p := s.people[identity.Person{Name: name}]
	if p == nil {
		return ErrNoPerson
	} else if !p.Stored {
		return inConfig(name)
	}
	var senders [][2]string
	for _, id := range p.profile.IDs[1:] {
		senders = append(senders, [2]string{s.accounts[id.Channel], id.Sender})
	}
	if err := d.people.Remove(name, senders); err != nil {
		return err
	}
	return d.reload()
}

// Reload reads the stored people. Call it at the start, and when another node has changed them or their credentials.
func (d *Directory) Reload() error {
	d.changing.Lock()
	defer d.changing.Unlock()
	return d.reload()
}

func (d *Directory) reload() error {
	stored, err := d.people.List()
	if err != nil {
		return fmt.Errorf("read the stored people: %w", err)
	}
	s := d.state.Load()
	d.apply(s.config, s.accounts, stored)
	return nil
}

// apply replaces the state, and tells those who wait for a change. The caller holds d.changing.
func (d *Directory) apply(c *config.Config, accounts map[string]string, stored []domain.Person) {
	s := &state{
		config: c, accounts: accounts, stored: stored, names: map[string]string{},
		people: map[identity.Person]*person{}, owners: map[string][]string{}, replaced: make(chan struct{}),
	}
	for name, account := range accounts {
		s.names[account] = name
	}
	for _, name := range slices.Sorted(maps.Keys(c.People)) {
		s.index([]domain.Person{{Name: name, Person: *c.People[name]}})
	}
	s.index(stored)
	if old := d.state.Swap(s); old != nil {
		close(old.replaced)
	}
}

// Changed returns a channel that is closed when anyone's rights may have changed.
func (d *Directory) Changed() <-chan struct{} { return d.state.Load().replaced }
