// Package i18n holds the translations of Errand's own chat messages.
package i18n

// Phrases holds the messages of one language, in Markdown. Some are fmt formats: the comment beside each
// lists its arguments.
type Phrases struct {
	// How a run ends.
	Done        string
	NoAnswer    string
	Failed      string // run id
	Cancelled   string
	Interrupted string // run id

	// Notices about the progress and delivery of an answer.
	Queued         string
	MemoryLost     string
	Continued      string
	SeeBelow       string
	MoreCharacters string // characters not shown
	PossibleRepeat string
	RepeatedFile   string // prefix for a file's name
	TooManyParts   string // run id
	FileNotSent    string // name, reason

	// Replies to messages that start no run.
	TooLong       string // limit in KiB
	FilesTooLarge string // file count limit, size limit in MiB
	TextOnly      string // flow
	QueueFull     string // limit
	DailyLimit    string // limit
	Unsupported   string // kind of content
	NotStored     string
	Refused       string
	Merged        string
	EditTaken     string
	EditTooLate   string
	HowToStop     string // run id
	ReadOnly      string

	// Public chats.
	FailedInPublic string // run id
	AsksInPublic   string // agent, run id
	BudgetUsedUp   string
	Edited         string

	// Pairing.
	PairingCode string // sender id, code, minutes
	Welcome     string
	Paired      string // sender id
	PairedAs    string // sender id, name
	NoSuchCode  string
	NoPairings  string
	Pairings    string
	AdminsOnly  string
	OwnersOnly  string

	// Questions.
	AsksPermission      string // agent
	AdminsAsked         string
	AskerAnswers        string // person
	OnBehalf            string // person, prompt
	AllowedBy, DeniedBy string // person
	AllowedForRunBy     string // person
	DeniedBecause       string // person, reason
	AnsweredBy          string // person
	SkippedBy           string // person
	PickedBy            string // person, choices
	NoLongerOpen        string
	HasPlan             string // agent
	MoreInFile          string // lines not shown, file
	HowToPick           string // question id
	HowToPickSeveral    string // question id
	OrOwnWords          string // it follows HowToPick or HowToPickSeveral
	Yes, No             string // buttons
	Skipped             string
	WaitsForAnswer      string
	NobodyAnswered      string
	HowToAllow          string // question id
	HowToPermit         string // question id
	HowToAnswer         string // question id
	AnswerOutside       string // question id
	QuestionCaption     string // question id; plain text
	Allow               string // a button
	AllowForRun         string // a button
	Deny                string // a button
	Allowed             string
	Denied              string
	Answered            string
	NotAnswered         string
	NotYours            string
	AlreadyAnswered     string // person
	Expired             string
	NoQuestion          string
	WhichQuestion       string
	NeedQuestionID      string

	// Replies to commands.
	ConversationReset  string
	SharedConversation string
	Stopped            string // count
	NotStopped         string
	AskInPrivate       string
	NothingRunning     string
	NoSuchRun          string
	NothingToRetry     string
	StillRunning       string
	Retrying           string
	CurrentTarget      string // agent or flow
	AgentChoices       string // list
	NotAvailable       string // name
	FlowChoices        string
	NoFlows            string
	WebLink            string // name, minutes
	WebNoURL           string
	WebInPrivate       string
	WebNeedsName       string // CHANNEL/SENDER
	WhoAmI             string // sender id, CHANNEL/CHAT
	YourName           string // name, role
	YouAreAdmin        string
	YouAreOwner        string
	HelpFooter         string

	// An agent's session. The maps have an entry for each setting.
	Steered          string
	SteeredElsewhere string
	SteerHelp        string
	LatePrompt       string // plain text
	AgentsOwnChoice  string
	SettingChanged   string
	SettingChoices   string // command
	OptionsUnlisted  string // agent, command
	ModelsUnlisted   string // agent
	ForAdmins        string // follows a mode
	ModeForAdmins    string // mode
	ModeAsksLess     string
	PlanDenied       string
	NoPlanApproval   string
	AgentCommands    string // agent
	NoSessions       string
	CurrentSession   string
	HowToResume      string
	NoSuchSession    string
	Resumed          string // number, title
	CannotRemember   string // agent
	SessionIs        string // number, title
	ContextIs        string // tokens
	UnfinishedRuns   string
	CostIs           string            // cost
	SettingIs        map[string]string // value
	NoSuchSetting    map[string]string // agent or flow

	// Usage and budgets.
	TurnsToday                 string // count
	UsageLine                  string // agent, runs, tokens in, tokens out
	DayUsageLine               string // day, runs, tokens in, tokens out
	UsageCost                  string // cost; it ends a line of usage
	CostUnknown                string // plain text
	CostPartlyKnown            string // amount, unpriced runs, all runs; plain text
	UsageHelp                  string
	DailyBudget, MonthlyBudget string // person or agent, used, limit, time
	NoBudget                   string // person or agent
	BudgetRaised               string // person or agent, amount
	BudgetHelp                 string

	// Schedules.
	FromSchedule       string // name
	ScheduleAdded      string // name, time
	ScheduleStarted    string
	ScheduleNext       string // time
	ScheduleIsPaused   string
	ScheduleAutoPaused string // name, count
	ScheduleForbidden  string // name
	NoSchedules        string
	NoSuchSchedule     string
	ScheduleHelp       string

	Checkout CheckoutPhrases

	// Commands has the help text of each command. Statuses translates the statuses of unfinished runs, and Roles
	// the roles of people.
	Commands, Statuses, Roles map[string]string
	// Clauses are what Translate knows of error messages.
	Clauses []Clause
}

// For returns the phrases of a language: Chinese for "zh", and otherwise English.
func For(language string) *Phrases {
	if language == "zh" {
		return &chinese
	}
	return &english
}
