package identity

import (
	"slices"

	"errand/internal/core/errs"
)

// An Action is something that needs a role. Its text completes the sentence "You may not ...".
type Action string

// The actions.
const (
	StartRuns         Action = "start runs"
	UseAgentCommands  Action = "use an agent's own commands"
	ApprovePairings   Action = "approve pairings"
	AnswerPermissions Action = "answer an agent's requests for permission"
	// UseAnyTarget covers agents and flows that no channel offers.
	UseAnyTarget Action = "use every agent and flow"
	// RunFlowText is as powerful as a shell, because a flow can run any command.
	RunFlowText Action = "run a flow that is not published"
	// UseAPI covers the HTTP API, the web page, /v1, and the tools outside a turn.
	UseAPI Action = "use the API"
)

// requiredRole holds the least role for each action.
var requiredRole = map[Action]Role{
	StartRuns:         RoleMember,
	UseAgentCommands:  RoleAdmin,
	ApprovePairings:   RoleAdmin,
	AnswerPermissions: RoleAdmin,
	UseAnyTarget:      RoleOwner,
	RunFlowText:       RoleOwner,
	UseAPI:            RoleOwner,
}

// Can reports whether p may take an action.
func (p Principal) Can(action Action) bool {
	required, known := requiredRole[action]
	return known && p.Role >= required
}

// Check is like Can, and returns a refusal if p may not.
func (p Principal) Check(action Action) error {
	if p.Can(action) {
		return nil
	}
	return errs.Refuse(errs.ErrForbidden, "you may not %s", action)
}

// CheckStart returns a refusal unless p may start runs, and is the person in whose name the work would start.
func (p Principal) CheckStart(inNameOf Person) error {
	if p.Person != inNameOf {
		return errs.Refuse(errs.ErrForbidden, "you may not start work in the name of %s", inNameOf)
	}
	return p.Check(StartRuns)
}

// CanManage reports whether p may see and change a run or a schedule that belongs to a person.
func (p Principal) CanManage(of Person) bool {
	return p.Role == RoleOwner || p.Role >= RoleMember && p.Person == of
}

// CanManageRun is like CanManage for a run that reports to a channel. The admins of that channel
// may also manage the owner's runs there.
func (p Principal) CanManageRun(of Person, channel string) bool {
	return p.CanManage(of) || p.Role == RoleAdmin && of.Owner && channel == p.Channel
}

// An Audience lists the senders on a channel who were asked a question.
type Audience struct {
	Channel string
	Senders []string
	// AsAdmins are those among Senders who were asked only because they were admins.
	AsAdmins []string
}

// CanAnswer reports whether p may answer a question. A guest may, if they were asked. The owner always may.
func (p Principal) CanAnswer(asked Audience) bool {
	if p.Role == RoleOwner {
		return true
	}
	if slices.Contains(asked.AsAdmins, p.Sender) && !p.Can(AnswerPermissions) {
		return false
	}
	return p.Role >= RoleGuest && p.Channel == asked.Channel && slices.Contains(asked.Senders, p.Sender)
}
