package schedule

import (
	"cmp"
	"strings"

	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
)

// Edit replaces a stored schedule's definition. The schedule keeps its history, its pause and its person. So the new
// definition must pass the checks of Add for that person, whoever makes the change. An empty project keeps the old one.
// revision, unless it is empty, is that of the View that the edit is based on.
func (s *Scheduler) Edit(by identity.Principal, name, revision string, spec config.Schedule) (View, error) {
	return s.withManagedEntry(by, name, func(e *entry) error {
		switch {
		case e.Spec == nil:
			return errs.Refuse(errs.ErrConflict, "schedule %s is in errand.yaml; change it there, under schedules", name)
		case !by.CanStartAs(e.work()):
			return errs.Refuse(errs.ErrForbidden, "schedule %s uses another person's rights and budget, so only they or an owner can change it", name)
		case revision != "" && revision != e.revision():
			return errs.Refuse(errs.ErrConflict, "schedule %s has been changed since it was read; look at it, and make your edit again", name)
		}
		edited, err := s.editedEntry(e, spec)
		if err != nil {
			return err
		}
		// An agent's session belongs to its folder.
		dropSessions := edited.spec.Project != e.spec.Project || edited.spec.Session != e.spec.Session
		if err := s.deps.Schedules.Replace(edited.Schedule, e.Revision, dropSessions); err != nil {
			return err
		}
		if dropSessions {
			s.deps.Runner.Release(e.conversation())
		}
		s.audit(by, "schedule.edit", name, strings.Join(edited.spec.ChangedKeys(e.spec), ", "))
		e.Schedule, e.spec, e.timing = edited.Schedule, edited.spec, edited.timing
		return nil
	})
}

// revision is empty only for a schedule in the config. One that an earlier release has stored has no Revision.
func (e *entry) revision() string {
	if e.Spec == nil {
		return ""
	}
	return cmp.Or(e.Revision, "0")
}

// editedEntry returns a checked copy of an entry, with a new definition.
func (s *Scheduler) editedEntry(e *entry, spec config.Schedule) (*entry, error) {
	if e.ReplyTo != nil {
		if spec.To != "" && spec.To != e.ReplyTo.String() {
			return nil, errs.Refuse(errs.ErrInvalid, "schedule %s was made in %s, and always reports there; add a new one for another chat", e.Name, e.ReplyTo)
		}
		spec.To = ""
	}
	if e.spec.Zone == "" && spec.Zone == e.timing.Zone.String() { // It still follows the config's zone.
		spec.Zone = ""
	}
	if err := checkSpec(e.Name, &spec); err != nil {
		return nil, err
	}
	person, err := s.deps.Access.Principal(e.origin())
	if err == nil && spec.Flow == "" {
		spec.Project, err = s.editedProject(e, person, spec.Project)
	}
	if err != nil {
		return nil, err
	}
	row := e.Schedule
	row.Spec, row.Revision, row.Paused = &spec, s.deps.Runs.NewID(), ""
	edited := newEntry(row, &spec, s.config.Location())
	edited.updateTiming(s.now())
	err = s.validate(edited, person)
	edited.Paused = e.Paused
	return edited, err
}

// editedProject returns the project to ask for, after an edit that names one or does not. "" is the default.
func (s *Scheduler) editedProject(e *entry, person identity.Principal, name string) (string, error) {
	switch {
	case e.spec.Flow == "" && cmp.Or(name, e.spec.Project) == e.spec.Project:
		return cmp.Or(e.spec.Project, config.NoProject), nil
	case name == "":
		return "", nil
	}
	rights, err := s.deps.Access.Rights(person, e.ReplyTo)
	if err != nil {
		return "", err
	}
	return name, rights.CheckProject(name)
}
