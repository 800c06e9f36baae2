package delivery_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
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
		onSlack, onSlackThread, onDiscord, onDiscord.withoutPlaceholder(), onWebhook, onTextOnlyWebhook, onDingTalk,
	}
	for i, on := range platforms {
		for n := range *seeds {
			seed := n*uint64(len(platforms)) + uint64(i) // Each platform gets different seeds.
			numbered := on
			numbered.name = fmt.Sprint(on.name, "-", seed)
			numbered.run(t, func(f *fixture) {
				r := &faultRun{fixture: f, random: rand.New(rand.NewPCG(seed, 1)), dropsStreams: strings.HasPrefix(on.name, onWeComThatDropsStreams.name)}
				r.injectFaults(rand.New(rand.NewPCG(seed, 2)))
				r.check()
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

func (r *faultRun) randomFault(c call) fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch roll := r.random.IntN(40); {
	case roll < 6:
		return noResponse
	case roll < 14:
		return fault{Delay: time.Duration(r.random.IntN(12_000)) * time.Millisecond}
	case roll < 18:
		return channeltest.Refuse(channel.Unavailable, time.Duration(r.random.IntN(5))*time.Second)
	case roll < 22:
		r.refused[c.Bubble] = true
		return channeltest.Refuse(channel.Reason(roll-17), 0)
	}
	return fault{}
}

// compose returns a text in which each paragraph starts with a marker and ends with "end.".
func (r *faultRun) compose(name string, paragraphs int) (text string, marks []string) {
	limits := r.link.Limits()
	filler := strings.Repeat(" word", limits.MaxSize/8)
	if limits.Size(filler) > limits.MaxSize { // The platform counts more than bytes.
		filler = filler[:len(filler)/15*5]
	}
	for i := range paragraphs {
		marks = append(marks, fmt.Sprintf("%s%dmark", name, i))
		text += marks[i] + filler + " end.\n\n"
	}
	return strings.TrimSpace(text), marks
}

func (r *faultRun) injectFaults(random *rand.Rand) {
	r.markers, r.refused = map[string][]string{}, map[string]bool{}
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	r.greet(ann)
	r.Intercept(r.randomFault)
	for _, prompt := range []string{"a", "b"} {
		answer, marks := r.compose(prompt, 1+random.IntN(3))
		r.markers[prompt] = marks
		turn := upTo([]time.Duration{time.Second, 20 * time.Second, 7 * time.Minute}[random.IntN(3)])
		r.ask(ann, prompt, work(turn), say("Here:"), work(time.Millisecond), say(" "+answer))
	}
	news, marks := r.compose("news", 1+random.IntN(2))
	r.markers[news] = marks
	r.send(ann, news)

	// A third crash in one turn would interrupt its run.
	for crashes, event := 0, 0; event < 8; event++ {
		r.advance(upTo(15 * time.Second))
		began := time.Now()
		switch roll := random.IntN(6); {
		case roll < 2 && crashes < 2:
			crashes++
			r.crash(upTo([]time.Duration{time.Second, time.Second, 7 * time.Minute}[random.IntN(3)]))
		case roll == 2:
			r.Drop()
		case roll > 3: // This outage lasts through the next event, which may be a crash.
			r.gateway.Fail(channeltest.Outage{Status: http.StatusBadGateway, Applied: roll == 4, CallsOnly: random.IntN(3) == 0})
			r.advance(upTo([]time.Duration{10 * time.Second, 5 * time.Minute}[random.IntN(2)]))
			r.outages = append(r.outages, [2]time.Time{began, time.Now().Add(15 * time.Second)})
			continue
		default:
			r.Mute(true)
			r.advance(upTo(20 * time.Second))
			r.Mute(false)
		}
		r.gateway.Restore()
		r.outages = append(r.outages, [2]time.Time{began, time.Now()})
	}
	r.gateway.Restore()
	r.advance(time.Hour)
}

func (r *faultRun) check() {
	bubbles := r.Bubbles(ann)
	for prompt, marks := range r.markers {
		state := r.stateOf(prompt)
		if state == domain.DeliveryLive || state == domain.DeliveryDue {
			r.Errorf("the delivery of %s is still %s", marks, state)
		}
		for _, mark := range marks {
			var copies []string
			for _, b := range bubbles {
				if !b.Open && strings.Contains(b.Text, mark) && strings.HasSuffix(b.Text, "end.") {
					copies = append(copies, b.Text)
				}
			}
			switch {
			case len(copies) > 2, len(copies) != 1 && state == domain.DeliveryAccepted, len(copies) > 1 && r.on.route.HoldUnconfirmed:
				r.Errorf("%s has %d copies, and its delivery is %s", mark, len(copies), state)
			case len(copies) == 2 && !strings.HasPrefix(copies[1], phrases.PossibleRepeat):
				r.Errorf("the second copy of %s has no label", mark)
			}
		}
	}
	for _, b := range bubbles {
		isOrphan := strings.HasPrefix(r.on.name, onDingTalk.name) && len(b.Frames) == 1 // Errand never learned that it was shown.
		if b.Open && !r.refused[b.ID] && !r.couldNotClose(b) && !isOrphan {
			r.Errorf("bubble %s is still open", b)
		}
	}
}

// couldNotClose reports whether the platform forgot a bubble, or the bubble expired while Errand was down
// or disconnected.
func (r *faultRun) couldNotClose(b bubble) bool {
	opened := b.Frames[0].At
	for _, outage := range r.outages {
		if r.dropsStreams && !outage[1].Before(opened) || outage[0].Before(opened.Add(6*time.Minute)) && outage[1].After(opened.Add(5*time.Minute)) {
			return true
		}
	}
	return false
}
