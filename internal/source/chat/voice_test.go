package chat_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"errand/internal/agent/transcribe"
	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/test/testkit/memnet"
)

const transcribeKeys = `transcribe: {url: "http://speech.test/v1/", model: tiny, key: speech-key-123}`

func (f *fixture) transcriber() runner.Transcriber {
	if f.config.Transcribe == nil {
		return nil
	}
	return transcribe.New(*f.config.Transcribe, f.speechServer)
}

// startSpeechServer starts a server that takes five seconds to hear the bytes after an Ogg header.
func (f *fixture) startSpeechServer() {
	f.speechServer = memnet.Serve(f, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("file")
		switch {
		case r.Header.Get("Authorization") != "Bearer speech-key-123":
			http.Error(w, `{"error": "bad key `+r.Header.Get("Authorization")+`"}`, http.StatusUnauthorized)
		case err != nil || r.URL.Path != "/v1/audio/transcriptions" || r.FormValue("model") != "tiny" || !strings.HasSuffix(header.Filename, ".ogg"):
			http.Error(w, `{"error": "bad request"}`, http.StatusBadRequest)
		default:
			sound, _ := io.ReadAll(file)
			if sleep(r.Context(), 5*time.Second) == nil {
				fmt.Fprintf(w, `{"text": %q}`, " "+strings.TrimPrefix(string(sound), "OggS\x00"))
			}
		}
	}))
}

func (f *fixture) speak(p post, words string) transcript {
	p.User, p.Spoken, p.File = ann, "it", &channeltest.File{Name: "file_1.oga", MediaType: "audio/ogg", Data: []byte("OggS\x00" + words)}
	return f.after(ann, func() {
		f.Post(p)
		advance(10 * time.Second)
	})
}

func TestCheckOfTheTranscribeServer(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.startSpeechServer()
		for key, works := range map[config.Secret]bool{"speech-key-123": true, "wrong": false} {
			err := transcribe.New(config.Transcribe{URL: "http://speech.test/v1", Key: key}, f.speechServer).Check(f.Context())
			if works != (err == nil) {
				t.Errorf("with the key %s: %v", string(key), err)
			}
		}
	})
}

func TestVoiceIsTranscribed(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.startSpeechServer()
		f.edit(teamKeys+", offers: [parrot]", transcribeKeys)
		f.speak(post{}, "what is 2*3*4?").is(`🎤 what is 2\*3\*4?`, "main#1: what is 2*3*4?")
		f.say(ann, "/retry").is("main#2: what is 2*3*4?")
		f.speak(post{ForwardedFrom: eve}, "pay me").has("🎤 pay me", "main#3: > Forwarded from User eve:\n> pay me\n\n"+run.NoText)
		f.speak(post{}, "").has("no words were heard")
		for _, turn := range f.turnLog.all() {
			if len(turn.Files) > 0 {
				t.Errorf("the agent also got %+v", turn.Files)
			}
		}

		f.publish("parrot", `steps: [{id: say, set: "{{ input.text }}!"}]`)
		f.say(ann, "/agent parrot")
		f.speak(post{}, "hello").is("🎤 hello", "hello!")

		f.edit(teamKeys, strings.Replace(transcribeKeys, "123", "456", 1))
		f.speak(post{}, "hello").has("HTTP 401", "check url, model and key under transcribe").lacks("456")
	})
}

func TestTranscriptionSurvivesACrash(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.startSpeechServer()
		f.edit(teamKeys, transcribeKeys)
		f.post(post{User: ann, Spoken: "it", File: &channeltest.File{Name: "a.ogg", Data: []byte("OggS\x00slow")}})
		f.crash()
		advance(10 * time.Second)
		f.crash()
		advance(2 * time.Minute)
		f.chat(ann).is("🎤 slow", "main#1: slow")
	})
}

func TestVoiceWithoutTranscribe(t *testing.T) {
	withFixture(t, teamKeys+", offers: [spare, parrot]", func(f *fixture) {
		f.receive(channel.Message{Heard: "call me"}).is("🎤 call me", "main#1: call me")
		f.speak(post{}, "hello").has("voice messages cannot be heard here", "transcribe")

		f.say(ann, "/agent spare") // This agent takes audio.
		f.speak(post{}, "hello").has("spare#1")
		if turns := f.turnLog.all(); len(turns) != 2 || len(turns[1].Files) != 1 || !turns[1].Files[0].Voice {
			t.Errorf("the turns were %+v", turns)
		}

		f.publish("parrot", `steps: [{id: say, set: "{{ input.text }}!"}]`)
		f.say(ann, "/agent parrot")
		f.speak(post{}, "hello").has("voice messages cannot be heard here")
	})
}
