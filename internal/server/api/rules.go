package api

import (
	"cmp"
	"errors"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/server/auth"
	"errand/internal/server/httplimit"
	"errand/internal/storage/store"
)

// A rule decides whether a principal may call a route. id is the route's path parameter, if it has one. What the
// principal may not see is errs.ErrNotFound, and what they may see but not do is errs.ErrForbidden.
type rule func(d *Deps, p identity.Principal, id string) error

// rules holds the rule of each operation. An operation without one is refused. A handler that lists things, or
// that names a schedule or a conversation, also keeps to what the principal may see.
var rules = map[string]rule{
	"getHealth": func(*Deps, identity.Principal, string) error { return nil },

	"getStatus": anyone, "listUsage": anyone, "listRuns": anyone, "listQuestions": anyone, "listCommands": anyone,
	"listSchedules": anyone, "listFlows": anyone, "listConversations": anyone,

	"getRun": seeRun, "getRunFlow": seeRun, "listSteps": seeRun, "listEvents": seeRun, "followRun": seeRun, "listRunDeliveries": seeRun,
	"getRunFile": seeRun, "getRunDiff": seeRun, "getRunChanges": seeRun, "openCheckout": owners, "listCheckouts": owners, "pruneCheckouts": owners,
	"cancelRun": manageRun, "resolveRun": manageRun, "repeatRun": manageRun,
	"getQuestion": seeQuestion, "answerQuestion": answerQuestion,
	"getFlow": seeFlow, "listFlowVersions": seeFlow,

	"startRun": members, "uploadFile": members, "say": members, "getConversation": members, "listConversationRuns": members,
	"getConversationChanges": members,
	"addSchedule":            members, "getSchedule": anyone, "listTicks": anyone,
	"editSchedule": anyone, "removeSchedule": anyone, "pauseSchedule": anyone, "resumeSchedule": anyone, "runSchedule": anyone,

	"getMe": anyone, "listTokens": anyone, "createToken": anyone, "revokeToken": anyone,

	"checkFlow": owners, "publishFlow": owners, "removeFlow": owners,
	"listDrafts": owners, "getDraft": owners, "saveDraft": owners, "removeDraft": owners,
	"startDraft": owners, "startRevision": owners, "getProposal": owners, "checkGrounding": owners,
	"sendMessage": owners, "listDeliveries": owners, "getDelivery": owners, "resendDelivery": owners, "dismissDelivery": owners,
	"listPairings": owners, "approvePairing": owners, "revokePairing": owners, "listBindings": owners, "bind": owners, "unbind": owners,
	"listPeople": owners, "savePerson": owners, "removePerson": owners, "listAudit": owners, "listBudgets": anyone,
	"listTriggers": owners, "listFirings": owners, "testTrigger": owners,
	"getSettings": owners, "saveEntry": owners, "removeEntry": owners, "testEntry": owners,
	"checkUp": owners, "stopServer": owners, "getBackup": owners,
}

// enforceRules is the middleware of every operation. It runs before the request's body is read.
func enforceRules(api huma.API, d *Deps) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		err := errs.Refuse(errs.ErrForbidden, "this route has no rule, so nobody may use it")
		if allow := rules[ctx.Operation().OperationID]; allow != nil {
			err = allow(d, auth.Principal(ctx.Context()), ctx.Param("id"))
		}
		if err != nil {
			_ = huma.WriteErr(api, ctx, httplimit.Status(err), withHint(err).Error()) // the client may be gone
			return
		}
		next(ctx)
	}
}

func needs(action identity.Action) rule {
	return func(_ *Deps, p identity.Principal, _ string) error { return p.Check(action) }
}

var anyone, members, owners = needs(identity.UseAPI), needs(identity.StartRuns), needs(identity.Administer)

// visibleWork returns whose a run is. If p may not see it, the error is that for a run which does not exist.
func (d *Deps) visibleWork(p identity.Principal, id string) (identity.Work, error) {
	origin, err := d.Runs.Origin(id)
	if err == nil && !p.CanSeeRun(origin.Work()) {
		err = store.NoRun(id)
	}
	return origin.Work(), err
}

func seeRun(d *Deps, p identity.Principal, id string) error {
	_, err := d.visibleWork(p, id)
	return err
}

func manageRun(d *Deps, p identity.Principal, id string) error {
	work, err := d.visibleWork(p, id)
	if err == nil && !p.CanManage(work) {
		err = errs.Refuse(errs.ErrForbidden, "you may read run %s, but not change it", id)
	}
	return err
}

// seesQuestion reports whether p was asked a question, or may see its run.
func (d *Deps) seesQuestion(p identity.Principal, q run.Question) (bool, error) {
	if p.Can(identity.ReadAllRuns) || p.CanAnswer(q.Audience()) {
		return true, nil
	}
	err := seeRun(d, p, q.Run)
	if errors.Is(err, errs.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (d *Deps) visibleQuestion(p identity.Principal, id string) (run.Question, error) {
	q, err := d.Runs.Question(id)
	if err != nil {
		return q, err
	}
	if sees, err := d.seesQuestion(p, q); !sees {
		return run.Question{}, cmp.Or(err, store.NoQuestion(id))
	}
	return q, nil
}

func seeQuestion(d *Deps, p identity.Principal, id string) error {
	_, err := d.visibleQuestion(p, id)
	return err
}

func answerQuestion(d *Deps, p identity.Principal, id string) error {
	q, err := d.visibleQuestion(p, id)
	if err == nil && !p.CanAnswer(q.Audience()) {
		err = errs.Refuse(errs.ErrForbidden, "question %s is not yours to answer", id)
	}
	return err
}

func seeFlow(d *Deps, p identity.Principal, id string) error {
	name, _, _ := strings.Cut(id, "@")
	rights, err := d.Access.Rights(p, nil)
	if err == nil && !rights.Offers(domain.Target{Flow: name}) {
		err = errs.Refuse(errs.ErrNotFound, "no flow %q is on offer to you", name)
	}
	return err
}
