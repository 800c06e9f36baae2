package chat

import (
	"slices"
	"strconv"
	"strings"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/engine/budget"
	"errand/internal/storage/store"
	"errand/internal/text/i18n"
	"errand/internal/text/markdown"
)

// maxRaisedTokens limits one raise, so that sums cannot overflow.
const maxRaisedTokens = 1e12

// handleBudget shows the sender's limits. With a name, it shows or raises someone else's, for an owner.
func (req *request) handleBudget(args string) (Result, error) {
	if args == "" {
		return req.showBudget(req.Budgets.PersonAccount(req.rights.Person))
	}
	if !req.rights.Can(identity.Administer) {
		return reply(req.phrases.OwnersOnly)
	}
	// A sender's id may have a plus sign too, but not at the start of a word.
	words := strings.Fields(strings.ReplaceAll(args, "＋", "+"))
	end := slices.IndexFunc(words, func(word string) bool { return word[0] == '+' })
	if end < 0 {
		end = len(words)
	}
	amount, isValid := parseRaise(strings.Join(words[end:], ""))
	if end == 0 || end < len(words) && !isValid {
		return reply(req.phrases.BudgetHelp)
	}
	account, err := req.Budgets.Find(strings.Join(words[:end], " "))
	switch {
	case err != nil:
		return Result{}, err
	case end == len(words):
		return req.showBudget(account)
	}
	return req.raiseBudget(account, amount)
}

// parseRaise reads +5, +$5 or +500000tokens.
func parseRaise(text string) (amount domain.Amount, isValid bool) {
	text = strings.ToLower(strings.TrimPrefix(text, "+"))
	if number, inTokens := strings.CutSuffix(strings.TrimSuffix(text, "s"), "token"); inTokens {
		tokens, err := strconv.ParseInt(number, 10, 64)
		return domain.Amount{Tokens: tokens}, err == nil && tokens > 0 && tokens <= maxRaisedTokens
	}
	usd, err := config.ParseAmount(text)
	return domain.Amount{USD: usd}, err == nil && usd > 0
}

// raiseBudget stores the message's key with the raise, so that a repeated message does not raise it twice.
func (req *request) raiseBudget(account budget.Account, amount domain.Amount) (Result, error) {
	added := i18n.USD(amount.USD)
	if amount.Tokens > 0 {
		added = strconv.FormatInt(amount.Tokens, 10) + " tokens"
	}
	entry := req.Audit.Op(req.rights.String(), "budget.raise", account.String(), "+"+added)
	if err := req.Budgets.Raise(req.rights.Principal, account, amount, entry, store.RecordKey(req.key)); err != nil {
		return Result{}, err
	}
	result, _ := replyf(req.phrases.BudgetRaised, markdown.InlineCode(account.Name), req.phrases.Translate(added))
	if limits, err := req.showBudget(account); err == nil && !req.inGroup() {
		result.Reply += "\n\n" + limits.Reply
	}
	result.keyUsed = true
	return result, nil
}

// showBudget shows a group nothing, because the totals include other chats.
func (req *request) showBudget(account budget.Account) (Result, error) {
	if req.inGroup() {
		return reply(req.phrases.AskInPrivate)
	}
	limits, err := req.Budgets.Limits(account)
	if err != nil {
		return Result{}, err
	} else if len(limits) == 0 {
		return replyf(req.phrases.NoBudget, markdown.InlineCode(account.Name))
	}
	var lines []string
	for _, l := range limits {
		lines = append(lines, budget.Describe(l, req.phrases))
	}
	return reply(bullets(lines))
}
