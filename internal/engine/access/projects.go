package access

import (
	"maps"
	"slices"
	"strings"

	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

// offersProject reports whether the principal may work on a project, or with config.NoProject without any. Where
// there is a default project, working without one reaches the agent's own folder, so that must be offered too.
func (r Rights) offersProject(name string) bool {
	isKnown := r.projects[name] != nil || name == config.NoProject
	isDefault := name == r.Rules.Project || name == config.NoProject && r.Rules.Project == ""
	return isKnown && (r.unrestricted || r.Can(identity.StartRuns) && (isDefault || slices.Contains(r.Rules.Offers, name)))
}

// Projects lists the projects that the principal may pick. The last may be config.NoProject.
func (r Rights) Projects() []string {
	names := append(slices.Sorted(maps.Keys(r.projects)), config.NoProject)
	return slices.DeleteFunc(names, func(name string) bool { return !r.offersProject(name) })
}

// Project returns the project of a conversation in which somebody has chosen one, or nobody has. It is "" for none.
func (r Rights) Project(chosen string) string {
	switch {
	case !r.offersProject(chosen):
		return r.Rules.Project
	case chosen == config.NoProject:
		return ""
	}
	return chosen
}

// CheckProject returns a refusal unless the principal may pick a project.
func (r Rights) CheckProject(name string) error {
	switch {
	case r.offersProject(name):
		return nil
	case r.unrestricted:
		return errs.Refuse(errs.ErrInvalid, "there is no project %q; choose from %s", name, strings.Join(r.Projects(), ", "))
	}
	return errs.Refuse(errs.ErrForbidden, "project %s is not on offer to %s", name, r.Principal)
}

// SetProject fills in the default project if a request names none. It leaves a named project for CheckRun to check.
func (d *Directory) SetProject(p identity.Principal, origin *run.Origin) error {
	declined := origin.Project == config.NoProject
	if origin.Project != "" && !declined {
		return nil
	}
	if origin.Project = ""; origin.Internal || len(d.Config().Projects) == 0 {
		return nil
	}
	rights, err := d.rightsAtStart(p, *origin)
	if err != nil {
		return err
	}
	fallback := rights.Rules.Project
	if trigger := d.Config().Triggers[origin.Trigger]; trigger != nil {
		fallback = d.Config().ProjectOf(trigger.From, origin.Repository)
	}
	// A conversation has checked its own choice, and a trigger's is in the config.
	isChecked := origin.Conversation != "" && origin.Schedule == nil || origin.Trigger != ""
	if declined && (isChecked || p.Can(identity.Administer) || rights.offersProject(config.NoProject)) {
		origin.NoProject = fallback != ""
	} else {
		origin.Project = fallback
	}
	return nil
}

// checkRunsProject returns a refusal unless a run's project is on offer where its person has started it.
func (d *Directory) checkRunsProject(p identity.Principal, origin run.Origin) error {
	rights, err := d.rightsAtStart(p, origin)
	if err != nil {
		return err
	}
	return rights.CheckProject(origin.Project)
}

// rightsAtStart returns a principal's rights where they have started a run. That need not be the chat that it reports to.
func (d *Directory) rightsAtStart(p identity.Principal, origin run.Origin) (Rights, error) {
	if origin.Sender == "" {
		return d.Rights(p, nil)
	}
	return d.Rights(p, origin.ReplyTo)
}
