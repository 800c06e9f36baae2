package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/config/cron"
	"errand/internal/config/yamlfile"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

const (
	// MaxStored is the limit on the number of stored schedules.
	MaxStored = 100_000
	// MaxPerSender is the limit on one sender's schedules that have not finished.
	MaxPerSender = 20
	// MinInterval is the minimum time between two ticks of a schedule that was created in chat.
	MinInterval = time.Minute
)

// Add stores a schedule, after checking that its run could start now. origin gives the owner, the chat to
// report to, and any warning of a stranger's text.
func (s *Scheduler) Add(by identity.Principal, name string, spec config.Schedule, origin run.Origin) (View, error) {
	if err := by.CheckStart(origin.Person()); err != nil {
		return View{}, err
	}
	if err := checkSpec(name, &spec); err != nil {
		return View{}, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.loadCurrent(); err != nil {
		return View{}, err
	}
	row := domain.Schedule{Name: name, ScheduleDefinition: domain.ScheduleDefinition{Spec: &spec, Owner: origin.Sender, OwnerName: origin.Name, Warning: origin.Warning}}
	row.Revision = s.deps.Runs.NewID()
	if origin.ReplyTo != nil {
		row.ReplyTo = new(*origin.ReplyTo)
		row.ReplyTo.Reply = "" // A report is not a reply to any message.
	}
	e := newEntry(row, &spec, s.config.Location())
	e.updateTiming(s.now())
	if err := s.validateNew(e, by); err != nil {
		return View{}, err
	}
	if added, err := s.deps.Schedules.Add(e.Schedule); !added { // Another node may have been faster.
		return View{}, cmp.Or(err, nameTaken(name))
	}
	s.entries[name] = e
	s.requeue(e, e.next())
	s.signal()
	s.audit(by, "schedule.add", name, "")
	return s.view(e), nil
}

// checkSpec returns one refusal with all problems of a schedule's name and definition.
func checkSpec(name string, spec *config.Schedule) error {
	var problems []string
	spec.Check(func(key, problem string) {
		if key != "" && !strings.HasPrefix(problem, key+" ") {
			problem = key + ": " + problem
		}
		problems = append(problems, problem)
	})
	if !config.ValidName(name) {
		problems = append(problems, fmt.Sprintf("the name must be 1 to %d letters, digits, - and _", config.MaxNameLength))
	}
	if len(problems) > 0 {
		return errs.Refuse(errs.ErrInvalid, "the schedule is not valid: %s", strings.Join(problems, "; "))
	}
	return nil
}

func nameTaken(name string) error {
	return errs.Refuse(errs.ErrConflict, "there is already a schedule named %s", name)
}

func (s *Scheduler) validateNew(e *entry, by identity.Principal) error {
	switch {
	case s.entries[e.Name] != nil:
		return nameTaken(e.Name)
	case len(s.entries) >= MaxStored:
		return errs.Refuse(errs.ErrBusy, "there are %d schedules, which is the limit; remove some", MaxStored)
	}
	return s.validate(e, by)
}

// validate checks an entry that is not paused, for its person. It also pins the agent, the project and a one-off
// time against later config changes.
func (s *Scheduler) validate(e *entry, by identity.Principal) error {
	if e.next().IsZero() {
		return errs.Refuse(errs.ErrInvalid, "%s is in the past", e.timing.At.In(e.timing.Zone).Format(time.RFC3339))
	}
	if e.ReplyTo != nil || !by.Can(identity.Administer) {
		if err := s.checkSenderLimits(e, by); err != nil {
			return err
		}
	}
	request, err := s.request(e)
	if err != nil {
		return err
	}
	request.Origin.Project = e.spec.Project // It is not pinned yet, so "" still asks for the default.
	record, err := s.deps.Runner.Validate(request)
	if e.spec.Flow == "" {
		e.spec.Agent, e.spec.Prompt, e.spec.Project = record.Agent, record.Prompt, record.Origin.Project
	}
	if e.spec.At != "" {
		e.spec.At = e.timing.At.Format(time.RFC3339)
	}
	return err
}

func (s *Scheduler) checkSenderLimits(e *entry, by identity.Principal) error {
	if len(e.spec.OnlyIf) > 0 {
		return errs.Refuse(errs.ErrForbidden, "a schedule from chat, or a member's, cannot have only_if, which runs a command")
	}
	count := 0
	for _, other := range s.entries {
		if other.Name != e.Name && (other.ReplyTo != nil || other.OwnerName != "") && by.Is(other.owner()) && !other.finished() {
			count++
		}
	}
	if count >= MaxPerSender {
		return errs.Refuse(errs.ErrInvalid, "you have %d schedules, which is the limit; remove one", MaxPerSender)
	}
	if s.isTooFrequent(e) {
		return errs.Refuse(errs.ErrInvalid, "a schedule from chat, or a member's, can run at most once a minute")
	}
	return nil
}

func (s *Scheduler) isTooFrequent(e *entry) bool {
	unpaused := *e
	unpaused.Paused = ""
	next := s.view(&unpaused).Next
	return len(next) > 2 && min(next[1].Sub(next[0]), next[2].Sub(next[1])) < MinInterval
}

// ParseTiming returns a schedule that has only its timing. kind is "in", "at", "every" or "cron". If
// zoneName is empty, the given zone is used.
func ParseTiming(kind, when, zoneName string, zone *time.Location) (spec config.Schedule, err error) {
	spec = config.DefaultSchedule()
	if zoneName != "" {
		if zone, err = cron.LoadZone(zoneName); err != nil {
			return spec, err
		}
		spec.Zone = zone.String()
	}
	var at time.Time
	var span time.Duration
	switch kind {
	case "cron":
		if _, err = cron.Parse(when); err != nil {
			return spec, err
		}
		spec.Cron = when
	case "at":
		at, err = ParseTime(when, zone)
	default:
		if span, err = yamlfile.ParseDuration(when); err == nil && span < time.Second {
			err = errors.New("must be at least 1s")
		}
		if kind == "in" {
			at = time.Now().Add(span).Add(time.Second - 1).In(zone)
		} else {
			spec.Every = span
		}
	}
	if err != nil {
		return spec, fmt.Errorf("%s %w", kind, err)
	}
	if spec.Cron == "" && spec.Every == 0 {
		spec.At = at.Format(time.RFC3339)
	}
	return spec, nil
}

// ParseTime parses a date with a time of day. A time of day alone means its next occurrence.
func ParseTime(when string, zone *time.Location) (time.Time, error) {
	date, clock, _ := strings.Cut(strings.TrimSpace(when), " ")
	if !strings.Contains(date, "-") {
		date, clock = "", when
	}
	for _, layout := range []string{"15:04", "3:04PM", "3PM"} {
		timeOfDay, err := time.Parse(layout, strings.NewReplacer("：", ":", " ", "").Replace(strings.ToUpper(clock)))
		if err != nil {
			continue
		}
		if date != "" {
			return cron.ParseTime(date+timeOfDay.Format(" 15:04"), zone)
		}
		daily, _ := cron.Parse(timeOfDay.Format("4 15 * * *"))
		return daily.Next(time.Now(), zone), nil
	}
	return cron.ParseTime(when, zone)
}
