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

var seeds = flag.Uint64("seeds", 3, "how many seeds TestGuaranteesUnderRandomFaults runs on each platform")

func TestGuaranteesUnderRandomFaults(t *testing.T) {
	t.Parallel()
	platforms := []platform{
		onWeCom, onWeComWithSilentExpiry.withoutPlaceholder(), onWeComThatDropsStreams, onWeComThatDropsStreams.withHold(), onWeComCallbacks, onTelegram, onTelegram.withoutPlaceholder(),
		onFeishu, feishuWith("feishu-no-cardkit", feishutest.Options{NoCardKit: true}).withoutPlaceholder(),
		onSlack, onSlackThread, onDiscord, onDiscord.withoutPlaceholder(), onWebhook, onTextOnlyWebhook,
	}
	for i, on := range platforms {
		for n := range *seeds {
			seed := n*uint64(len(platforms)) + uint64(i) // Each platform gets different seeds.
			numbered := on
			numbered.name = fmt.Sprint(on.name, "-", seed)
			numbered.run(t, func(f *fixture) {
				s := &faultRun{fixture: f, random: rand.New(rand.NewPCG(seed, 1)), dropsStreams: strings.HasPrefix(on.name, onWeComThatDropsStreams.name)}
				s.injectFaults(rand.New(rand.NewPCG(seed, 2)))
				s.check()
			})
		}
	}
}

// A faultRun injects random faults while two answers and one other message are being delivered to a chat.
type faultRun struct {
	*fixture
	dropsStreams bool
	// markers maps each prompt or message to the markers that start its paragraphs. Each paragraph becomes a part.
	markers map[string][]string
	// outages are the periods in which Errand was down or disconnected.
	outages [][2]time.Time

	mu      sync.Mutex
	random  *rand.Rand
	refused map[string]bool // by bubble
}

func (s *faultRun) randomFault(c call) fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch roll := s.random.IntN(40); {
	case roll < 6:
		return noResponse
	case roll < 14:
		return fault{Delay: time.Duration(s.random.IntN(12_000)) * time.Millisecond}
	case roll < 18:
		return channeltest.Refuse(channel.Unavailable, time.Duration(s.random.IntN(5))*time.Second)
	case roll < 22:
		s.refused[c.Bubble] = true
		return channeltest.Refuse(channel.Reason(roll-17), 0)
	}
	return fault{}
}

// compose returns a text in which each paragraph starts with a marker and ends with "end.".
func (s *faultRun) compose(name string, paragraphs int) (text string, marks []string) {
	filler := strings.Repeat(" word", s.link.Limits().MaxSize/8)
	for i := range paragraphs {
		marks = append(marks, fmt.Sprintf("%s%dmark", name, i))
		text += marks[i] + filler + " end.\n\n"
	}
	return strings.TrimSpace(text), marks
}

func (s *faultRun) injectFaults(random *rand.Rand) {
	s.markers, s.refused = map[string][]string{}, map[string]bool{}
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	s.greet(ann)
	s.Intercept(s.randomFault)
	for _, prompt := range []string{"a", "b"} {
		answer, marks := s.compose(prompt, 1+random.IntN(3))
		s.markers[prompt] = marks
		turn := upTo([]time.Duration{time.Second, 20 * time.Second, 7 * time.Minute}[random.IntN(3)])
		s.ask(ann, prompt, work(turn), say("Here:"), work(time.Millisecond), say(" "+answer))
	}
	news, marks := s.compose("news", 1+random.IntN(2))
	s.markers[news] = marks
	s.send(ann, news)

	// A third crash in one turn would interrupt its run.
	for crashes, event := 0, 0; event < 6; event++ {
		s.advance(upTo(15 * time.Second))
		began := time.Now()
		switch roll := random.IntN(4); {
		case roll < 2 && crashes < 2:
			crashes++
			s.crash(upTo([]time.Duration{time.Second, time.Second, 7 * time.Minute}[random.IntN(3)]))
		case roll == 2:
			s.Drop()
		default:
			s.Mute(true)
			s.advance(upTo(20 * time.Second))
			s.Mute(false)
		}
		s.outages = append(s.outages, [2]time.Time{began, time.Now()})
	}
	s.advance(time.Hour)
}

func (s *faultRun) check() {
	bubbles := s.Bubbles(ann)
	for prompt, marks := range s.markers {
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
		if b.Open && !s.refused[b.ID] && !s.couldNotClose(b) {
			s.Errorf("bubble %s is still open", b)
		}
	}
}

// couldNotClose reports whether the platform forgot a bubble, or the bubble expired while Errand was down
// or disconnected.
func (s *faultRun) couldNotClose(b bubble) bool {
	opened := b.Frames[0].At
	for _, outage := range s.outages {
		if s.dropsStreams && !outage[1].Before(opened) || outage[0].Before(opened.Add(6*time.Minute)) && outage[1].After(opened.Add(5*time.Minute)) {
			return true
		}
	}
	return false
}
