package access

import (
	"cmp"

	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

// CheckRun returns a refusal unless a run's person may have that run with their current rights. It is asked
// before a run is stored, and again after each change of rights.
func (d *Directory) CheckRun(p identity.Principal, r *run.Run) error {
	origin := r.Origin
	if origin.Project != "" && r.Flow == "" && origin.Trigger == "" && !p.Can(identity.Administer) {
		if err := d.checkRunsProject(p, origin); err != nil {
			return err
		}
	}
	switch {
	case p.Can(identity.Administer):
		return nil
	case !p.Can(identity.StartRuns):
		return p.Check(identity.StartRuns)
	case r.Flow != "" && r.Version == 0, origin.Schedule != nil && len(origin.Schedule.OnlyIf) > 0:
		return p.Check(identity.RunFlowText)
	case origin.Internal:
		return p.Check(identity.Administer)
	case origin.Sender != "", origin.Git != "":
		return nil // A chat has checked the target, because it knows the conversation's choice.
	case origin.ReplyTo != nil && origin.Trigger == "" && !p.Is(identity.Person{Channel: origin.ReplyTo.Channel, Sender: origin.ReplyTo.Chat}):
		return errs.Refuse(errs.ErrForbidden, "only an owner's work can report to another person's chat; use one of your own ids")
	}
	rights, err := d.Rights(p, nil)
	if err != nil {
		return err
	}
	// Only the name is checked, because the agent may be on another node, or briefly out of the config.
	return rights.CheckTarget(rights.Target(cmp.Or(r.Flow, r.Agent)))
}
