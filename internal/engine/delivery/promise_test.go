package delivery_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/feishu/feishutest"
	"errand/internal/core/domain"
)

var seeds = flag.Uint64("seeds", 3, "how many storms TestPromise plays on each platform")

func TestPromise(t *testing.T) {
	t.Parallel()
	platforms := []platform{
		onWeCom, onSilent.bare(), onForgetful, onForgetful.holding(), onCallbacks, onTelegram, onTelegram.bare(),
		onFeishu, feishuWith("feishu-no-cardkit", feishutest.Options{NoCardKit: true}).bare(),
		onSlack, onSlackThread, onDiscord, onDiscord.bare(), onWebhook, onBareWebhook,
	}
	for i, on := range platforms {
		for n := range *seeds {
			seed := n*uint64(len(platforms)) + uint64(i) // so that each meets other storms
			numbered := on
			numbered.name = fmt.Sprint(on.name, "-", seed)
			numbered.play(t, func(w *world) {
				s := &storm{world: w, dice: rand.New(rand.NewPCG(seed, 1)), forgetful: strings.HasPrefix(on.name, onForgetful.name)}
				s.blow(rand.New(rand.NewPCG(seed, 2)))
				s.check()
			})
		}
	}
}

// A storm is random faults, while a chat is owed answers and a message.
type storm struct {
	*world
	forgetful bool
	// owed has the marks of each prompt's or message's paragraphs, and no two fit in one part.
	owed map[string][]string
	// outages are the spans in which Errand was down or cut off.
	outages [][2]time.Time

	judging sync.Mutex
	dice    *rand.Rand
	refused map[string]bool // by bubble
}

func (s *storm) judge(c call) verdict {
	s.judging.Lock()
	defer s.judging.Unlock()
	switch roll := s.dice.IntN(40); {
	case roll < 6:
		return withheld
	case roll < 14:
		return verdict{Delay: time.Duration(s.dice.IntN(12_000)) * time.Millisecond}
	case roll < 18:
		return channeltest.Refuse(channel.Unavailable, time.Duration(s.dice.IntN(5))*time.Second)
	case roll < 22:
		s.refused[c.Bubble] = true
		return channeltest.Refuse(channel.Reason(roll-17), 0)
	}
	return verdict{}
}

// compose returns a text whose paragraphs each begin with a mark, and which ends with none.
func (s *storm) compose(name string, paragraphs int) (text string, marks []string) {
	filler := strings.Repeat(" word", s.link.Limits().MaxSize/8)
	for i := range paragraphs {
		marks = append(marks, fmt.Sprintf("%s%dmark", name, i))
		text += marks[i] + filler + " end.\n\n"
	}
	return strings.TrimSpace(text), marks
}

func (s *storm) blow(dice *rand.Rand) {
	s.owed, s.refused = map[string][]string{}, map[string]bool{}
	upTo := func(d time.Duration) time.Duration { return time.Duration(dice.Int64N(int64(d))) }
	s.introduce(ann)
	s.Intercept(s.judge)
	for _, prompt := range []string{"a", "b"} {
		answer, marks := s.compose(prompt, 1+dice.IntN(3))
		s.owed[prompt] = marks
		turn := upTo([]time.Duration{time.Second, 20 * time.Second, 7 * time.Minute}[dice.IntN(3)])
		s.ask(ann, prompt, work(turn), say("Here:"), work(time.Millisecond), say(" "+answer))
	}
	news, marks := s.compose("news", 1+dice.IntN(2))
	s.owed[news] = marks
	s.send(ann, news)

	// A third crash in one turn would interrupt its run.
	for crashes, event := 0, 0; event < 6; event++ {
		s.pass(upTo(15 * time.Second))
		began := time.Now()
		switch roll := dice.IntN(4); {
		case roll < 2 && crashes < 2:
			crashes++
			s.crash(upTo([]time.Duration{time.Second, time.Second, 7 * time.Minute}[dice.IntN(3)]))
		case roll == 2:
			s.Drop()
		default:
			s.Mute(true)
			s.pass(upTo(20 * time.Second))
			s.Mute(false)
		}
		s.outages = append(s.outages, [2]time.Time{began, time.Now()})
	}
	s.pass(time.Hour)
}

func (s *storm) check() {
	bubbles := s.Bubbles(ann)
	for prompt, marks := range s.owed {
		state := s.stateOf(prompt)
		if state == domain.DeliveryLive || state == domain.DeliveryDue {
			s.Errorf("the delivery of %s is still %s", marks, state)
		}
		for _, mark := range marks {
			var copies []string
			for _, b := range bubbles {
				if !b.Open && strings.Contains(b.Text, mark) && strings.HasSuffix(b.Text, "end.") {
					copies = append(copies, b.Text)
				}
			}
			switch {
			case len(copies) > 2, len(copies) != 1 && state == domain.DeliveryAccepted, len(copies) > 1 && s.on.route.HoldUnconfirmed:
				s.Errorf("%s has %d copies, and its delivery is %s", mark, len(copies), state)
			case len(copies) == 2 && !strings.HasPrefix(copies[1], phrases.PossibleRepeat):
				s.Errorf("the second copy of %s has no label", mark)
			}
		}
	}
	for _, b := range bubbles {
		if b.Open && !s.refused[b.ID] && !s.outOfReach(b) {
			s.Errorf("bubble %s is still open", b)
		}
	}
}

// outOfReach reports whether the platform forgot a bubble, or let it expire while Errand could not
// close it.
func (s *storm) outOfReach(b bubble) bool {
	opened := b.Frames[0].At
	for _, outage := range s.outages {
		if s.forgetful && !outage[1].Before(opened) || outage[0].Before(opened.Add(6*time.Minute)) && outage[1].After(opened.Add(5*time.Minute)) {
			return true
		}
	}
	return false
}
