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
	// LoosenAgents covers a mode that asks less than the config allows, and a model that the agent does not list.
	LoosenAgents Action = "let an agent ask less"
	// UseAnyTarget covers agents and flows that no channel offers.
	UseAnyTarget Action = "use every agent and flow"
	// RunFlowText is as powerful as a shell, because a flow can run any command.
	RunFlowText Action = "run a flow that is not published"
	// UseAPI covers signing in. Each route needs its own action too.
	UseAPI Action = "use the API"
	// ReadAllRuns covers everyone's runs, with their traces, questions and usage.
	ReadAllRuns Action = "read other people's runs"
	// Administer covers the server, people, tokens, budgets, flows' texts, and the tools outside a turn.
	Administer Action = "do what only an owner may"
)

// rolesFor holds the roles that may take each action.
var rolesFor = map[Action][]Role{
	StartRuns:         {RoleOwner, RoleAdmin, RoleMember},
	UseAgentCommands:  {RoleOwner, RoleAdmin},
	LoosenAgents:      {RoleOwner, RoleAdmin},
	ApprovePairings:   {RoleOwner, RoleAdmin},
	AnswerPermissions: {RoleOwner, RoleAdmin},
	UseAnyTarget:      {RoleOwner},
	RunFlowText:       {RoleOwner},
	UseAPI:            {RoleOwner, RoleAdmin, RoleMember, RoleViewer},
	ReadAllRuns:       {RoleOwner, RoleViewer},
	Administer:        {RoleOwner},
}

// Can reports whether p may take an action.
func (p Principal) Can(action Action) bool {
	// A sender with no name has no way to sign in.
	return slices.Contains(rolesFor[action], p.Role) && (action != UseAPI || p.Owner || p.Profile != nil)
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

// CanManageCredentials reports whether p may make, list and revoke the tokens and sessions of the person with a name.
func (p Principal) CanManageCredentials(name string) bool {
	return p.Can(Administer) || p.Can(UseAPI) && p.Is(Person{Name: name})
}

// Work says whose a run or a schedule is.
type Work struct {
	Of Person
	// Channel is the one that the work reports to, if any. Group is the key of that chat, if it is a group.
	Channel, Group string
}

// CanManage reports whether p may see and change some work. That is their own, and that of their group
// chats. In chat, an admin may also manage the token holder's work on that channel.
func (p Principal) CanManage(w Work) bool {
	inGroup := w.Group != "" && p.Profile != nil && slices.Contains(p.Profile.Groups, w.Group)
	return p.Role == RoleOwner || p.Can(StartRuns) && (p.Is(w.Of) || inGroup) || p.Role == RoleAdmin && w.Of.Owner && w.Channel == p.Channel
}

// CanStartAs reports whether p may start another run of some work, which then uses its person's rights and budget.
func (p Principal) CanStartAs(w Work) bool {
	return p.Role == RoleOwner || p.Can(StartRuns) && p.Is(w.Of)
}

// CanSeeRun reports whether p may read a run.
func (p Principal) CanSeeRun(w Work) bool { return p.Can(ReadAllRuns) || p.CanManage(w) }

// A Scope selects the runs that CanSeeRun accepts, for a query.
type Scope struct {
	All    bool
	People []Person
	Groups []string
}

// Scope returns the runs that p may read through the API.
func (p Principal) Scope() Scope {
	switch {
	case p.Can(ReadAllRuns):
		return Scope{All: true}
	case p.Can(StartRuns) && p.Profile != nil:
		return Scope{People: p.Profile.IDs, Groups: p.Profile.Groups}
	}
	return Scope{}
}

// An Audience lists the senders on a channel who were asked a question.
type Audience struct {
	Channel string
	Senders []string
	// AsAdmins are those among Senders who were asked only because they were admins.
	AsAdmins []string
	// Asker, if set, may answer too, for as long as they may start runs.
	Asker Person
}

// CanAnswer reports whether p may answer a question. A guest may, if they were asked. An owner always may, and
// a viewer never.
func (p Principal) CanAnswer(asked Audience) bool {
	if p.Role == RoleNone || p.Role == RoleViewer {
		return false
	}
	if p.Role == RoleOwner || p.Can(StartRuns) && p.Is(asked.Asker) {
		return true
	}
	isAdmin := p.Role == RoleAdmin && p.Channel == asked.Channel || p.Profile != nil && slices.Contains(p.Profile.AdminOf, asked.Channel)
	return slices.ContainsFunc(p.IDs(), func(id Person) bool {
		return id.Sender != "" && id.Channel == asked.Channel && slices.Contains(asked.Senders, id.Sender) && (isAdmin || !slices.Contains(asked.AsAdmins, id.Sender))
	})
}
