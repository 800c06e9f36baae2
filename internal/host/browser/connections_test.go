package browser

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/config"
)

// connectionMethods are the ways in which a page can open a connection, here to TARGET.
var connectionMethods = map[string]string{
	"frame":          `<iframe src="http://TARGET/"></iframe>`,
	"nested frame":   `<iframe sandbox="allow-scripts" srcdoc="<img src='http://TARGET/'>"></iframe>`,
	"image":          `<img src="http://TARGET/">`,
	"redirected":     `<img src="/redirect?to=http://TARGET/">`,
	"script":         `<script async src="https://TARGET/"></script>`,
	"style":          `<link rel="stylesheet" href="http://TARGET/">`,
	"video":          `<video autoplay src="http://TARGET/"></video>`,
	"prefetch":       `<link rel="prefetch" href="http://TARGET/">`,
	"form":           `<iframe name="sink"></iframe><form id="f" method="post" target="sink" action="http://TARGET/"></form><script>f.submit()</script>`,
	"fetch":          `<script>fetch("http://TARGET/", {mode: "no-cors"})</script>`,
	"beacon":         `<script>navigator.sendBeacon("http://TARGET/", "a")</script>`,
	"event source":   `<script>new EventSource("http://TARGET/")</script>`,
	"WebSocket":      `<script>new WebSocket("ws://TARGET/")</script>`,
	"TLS WebSocket":  `<script>new WebSocket("wss://TARGET/")</script>`,
	"worker":         `<script>new Worker("/worker?to=TARGET")</script>`,
	"shared worker":  `<script>new SharedWorker("/worker?to=TARGET")</script>`,
	"service worker": `<script>navigator.serviceWorker.register("/worker?to=TARGET")</script>`,
	"TURN over TCP":  `<script>call("turn:TARGET?transport=tcp")</script>`,
}

const webRTCScript = `<script>function call(urls, done) {
  const peer = (window[urls] = new RTCPeerConnection({iceServers: [{urls, username: "a", credential: "b"}]}));
  peer.onicegatheringstatechange = () => peer.iceGatheringState === "complete" && done?.();
  peer.createDataChannel("a");
  peer.setLocalDescription();
}</script>`

func TestEveryConnectionMethodIsGuarded(t *testing.T) {
	f := newChromiumFixture(t)
	if f == nil {
		return
	}
	command, _ := findChromium()
	// Without this flag, WebRTC makes no attempt on a machine that has only loopback.
	f.Configure(config.Browser{Allow: []string{f.host}, Command: append(command, "--allow-loopback-in-peer-connection")}, 0)
	helpers := t.TempDir()
	for _, name := range []string{"xdg-open", "xdg-email", "xdg-settings"} {
		check(t, os.WriteFile(filepath.Join(helpers, name), []byte("#!/bin/sh\nmkdir \"$0.ran\"\n"), 0o755))
	}
	check(t, os.Setenv("PATH", helpers+":"+os.Getenv("PATH")))
	s, ctx := f.Session(f.note), t.Context()

	// Each method has its own server, so a blocked connection proves that the page tried that method.
	f.mux.HandleFunc("/worker", func(rw http.ResponseWriter, r *http.Request) {
		rw.Header().Set("Content-Type", "text/javascript")
		fmt.Fprintf(rw, `fetch("http://%s/")`, r.FormValue("to"))
	})
	page, targets := webRTCScript, map[string]string{}
	for name, source := range connectionMethods {
		targets[name] = f.listenForbidden("127.0.0.1:0")
		page += strings.ReplaceAll(source, "TARGET", targets[name])
	}
	f.must(s.Open(ctx, f.page("/routes", page)))
	t.Log(targets)
	for _, target := range targets {
		f.waitForNote("blocked: " + target + " is a loopback address")
	}

	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(t, err)
	defer udp.Close()
	f.must(s.Open(ctx, f.page("/udp", webRTCScript+strings.ReplaceAll(`<script>
		call("stun:TARGET", () => console.log("WebRTC is done"));
		new WebTransport("https://TARGET/").ready.catch(() => console.log("WebTransport is done"));
	</script>`, "TARGET", udp.LocalAddr().String()))))
	f.waitForNote("WebRTC is done")
	f.waitForNote("WebTransport is done")
	_, err = udp.WriteTo([]byte("own"), udp.LocalAddr())
	check(t, err)
	first := make([]byte, 100)
	if n, _, _ := udp.ReadFrom(first); string(first[:n]) != "own" {
		t.Errorf("a datagram got through: %q", first[:n])
	}

	target := f.listenForbidden("127.0.0.1:0")
	f.setDNS("inside.test", "127.0.0.1")
	for _, host := range loopbackHosts {
		url := "http://" + host + portOf(target)
		wantBlocked(t, url, errorOf(s.Open(ctx, url)), "browser.allow")
	}
	for url, why := range map[string]string{
		"https://" + target:            "loopback",
		f.redirect("http://" + target): "loopback",
		f.page("/script", `<script>location = "http://`+target+`"</script>`): "loopback",
		"chrome://version": "scheme",
	} {
		wantBlocked(t, url, errorOf(s.Open(ctx, url)), why)
	}

	f.page("/plain", "hello")
	rebound := f.rebind()
	f.page("/rebind", `<link rel="icon" href="data:,"><a href="/plain">On</a>`)
	f.must(s.Open(ctx, "http://"+rebound+"/rebind"))
	wantBlocked(t, "a rebound name", errorOf(s.Click(ctx, "a")), "127.0.0.2")
	wantBlocked(t, "the error page", errorOf(s.Read(ctx)), "127.0.0.2")

	file := filepath.Join(t.TempDir(), "private.txt")
	check(t, os.WriteFile(file, []byte("private words"), 0o600))
	wantBlocked(t, "a file", errorOf(s.Open(ctx, "file://"+file)), "scheme")
	wantBlocked(t, "a redirect to a file", errorOf(s.Open(ctx, f.redirect("file://"+file))), "scheme")
	wantBlocked(t, "a download", errorOf(s.Open(ctx, f.serve("/a.zip", "application/zip", "PK"))), "download")
	links := f.page("/links", strings.NewReplacer("TARGET", target, "FILE", file).Replace(`<iframe src="file://FILE"></iframe>
		<iframe src="mailto:a@example.test"></iframe> <button id="mail" onclick="location = 'mailto:a@example.test'">f</button>
		<a id="file" href="file://FILE">a</a> <a id="download" href="/a.zip">b</a> <input id="upload" type="file">
		<button id="popup" onclick="window.open('http://TARGET')">c</button> <a id="tab" target="_blank" href="http://TARGET">d</a>
		<form method="post" action="http://TARGET"><button id="form">e</button></form>`))
	for id, why := range map[string]string{
		"file": "scheme", "mail": "scheme", "download": "download", "upload": "upload", "popup": "loopback", "tab": "loopback", "form": "loopback",
	} {
		wantAbsent(t, f.must(s.Open(ctx, links)), "private words")
		wantBlocked(t, id, errorOf(s.Click(ctx, "#"+id)), why)
	}
	if ran, _ := filepath.Glob(filepath.Join(helpers, "*.ran")); len(ran) > 0 {
		t.Errorf("a page had other programs started: %v", ran)
	}
}
